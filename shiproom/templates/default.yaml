# The workbench: who works here, who may address them, and the first room.
# To change it, edit a copy and pass it to `shiproom init --template FILE`.
version: 2

params:
  provider:
    type: provider
    description: Who plans and writes fixes. One of rules, gemini[:MODEL], claude[:MODEL], codex[:MODEL], local:MODEL.
    default: rules
  review_provider:
    type: provider
    description: Who reads them. A different model is less likely to share the author's blind spots.
    default: "{provider}"

resources:
  scout:
    type: agent
    description: Finds cryptography that must change, ranks it and keeps the inventory.
    provider: "{provider}"
    addressing: anyone
    instructions: >-
      Answer from the inventory and the code, and cite the file and line.
      Say so when something was not assessed; never call it clean.

  migrator:
    type: agent
    description: Asks what the code cannot tell it, then writes the fix and its tests.
    provider: "{provider}"
    addressing: anyone
    instructions: >-
      Ask only what the code cannot tell you: who else reads this data, and for how long.
      Make the smallest change that meets every constraint, in the repository's own style.
      Keep existing data readable, and use a maintained library for every primitive.

  reviewer:
    type: agent
    description: Checks the exact commit, then approves it or asks for changes.
    provider: "{review_provider}"
    addressing: owner-agents
    instructions: >-
      Judge the change, not its description. Look for a silent fallback to the old algorithm,
      stored data that can no longer be read, and tests that prove less than before.
      Give each objection a file, a line and a way to settle it.

  # A backup takes over when the reviewer cannot finish:
  # backup_reviewer:
  #   type: agent
  #   role: reviewer
  #   provider: claude
  #   addressing: owner-agents

  # An advisor reads and answers, and decides nothing. Add as many as you like:
  # compliance:
  #   type: agent
  #   role: advisor
  #   provider: claude
  #   addressing: anyone
  #   instructions: We must meet CNSA 2.0. Say where the code does not.
  #   ask_about_candidates: Does this change meet CNSA 2.0?

  # The shipper is plain code. It has no model and takes no instructions.
  shipper:
    type: agent
    description: Ships an approved commit when the lead orders it, with a signed record.
    addressing: owner

  intake:
    type: room
    name: intake
    description: Scans, the inventory and ship orders. Each started finding gets a room of its own.
    channel_type: channel_private
    # The lead and every agent are in the first room. List other people here.
    users: []
    roles:
      - name: reviewer
        exclusive: true
        instructions: One holder for each finding. Only the holder's verdict counts.
    docs:
      - name: inventory
        description: Every finding, most urgent first. Only the scout changes it.
        content: Nothing has been scanned yet.
    # A mention in backticks wakes nobody.
    kickoff: |
      This room moves our services to post-quantum cryptography, one finding at a time.

      1. `@{scout.name} scan` lists what must change, most urgent first.
      2. `@{scout.name} start F1` opens a room for that finding.
      3. Answer the questions there, then write `@{migrator.name} go`.
      4. Once the fix is approved, the lead writes `@{shipper.name} ship F1`.

      Every agent answers `help`.
