"""Run by release 0.1.0 with that release's own test support, so the imports are its names.

It leaves a workspace in the middle of its work, as a killed process would, and a backup of it.
"""

import json
import os
import sys
from datetime import date, timedelta
from pathlib import Path

from shiproom.cli.archives import save_data, save_keys
from tests.support.workbench import Local

from tests.support.endurance import Hold

folder = Path(sys.argv[1])
rig, hold = Local(folder), Hold(folder / "hold")
hold.add_repo(rig, "shop", "alpha", "beta", "gamma", "omega")
rig.say("lead", "@scout scan")
rig.ship("F1")

rig.say("lead", "@scout start F2")
rig.say("engineer", "@migrator nothing stores these", "F2")
rig.say("engineer", "@migrator go", "F2")
rig.say("lead", "@shipper accept risk F4: it goes in May")
rig.say("lead", f"@shipper delegate to @engineer until {date.today() + timedelta(days=9)}")
rig.say("lead", "@shipper pause")
resume = rig.post("lead", "@shipper resume")
rig.settle(resume)
rig.say("lead", "@shipper pause")

rig.say("lead", "@scout start F3")
hold.arm()
rig.post("engineer", "@migrator go", "F3")
hold.caught()
save_data(rig.workspace, folder / "data.zip")
save_keys(rig.workspace, folder / "keys.zip")
(folder / "left.json").write_text(json.dumps({"resume": resume, "status": rig.status()}))
os._exit(0)
