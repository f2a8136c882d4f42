"""The adapter on a fresh team, with an intake that only remembers."""

import threading
import time
from contextlib import contextmanager

from shiproom.bot.mattermost.adapter import MattermostChat
from shiproom.bot.mattermost.listener import SocketTimeouts
from shiproom.bot.mattermost.provision import Profile
from shiproom.bot.mattermost.setup import set_up
from shiproom.chat.model import Message, RoomRequest, room_marker
from shiproom.config import Config, Workspace
from tests.support.people import eventually

AGENTS = ("scout", "shipper")
PROFILES = [Profile(agent, agent) for agent in AGENTS]


def install(team, folder, /, **changes):
    options = {"url": team.url, "team": team.name, "lead": team.person("lead").name, "agents": PROFILES}
    options |= {"prefix": team.prefix, "admin_token": team.admin_token, "ca_file": team.ca_file}
    return set_up(Workspace(folder), **options | changes)


class Memory:
    def __init__(self):
        self.posts, self.cursors, self.links, self.problems = {}, {}, {}, []
        self.offers = 0
        self.broken = False

    def accept(self, post):
        if self.broken:
            raise RuntimeError("the disk is full")
        self.offers += 1
        self.posts.setdefault(post.id, post)
        self.cursors[post.room_id] = max(self.cursor(post.room_id), post.created_ms)

    def cursor(self, room_id):
        return self.cursors.get(room_id, 0)

    def connected(self, agent, problem):
        self.links[agent] = problem
        self.problems += [problem] if problem else []

    def wait_for(self, post):
        return eventually(lambda: self.posts.get(post["id"]), what=post["message"])

    def texts(self, room_id):
        return [post.text for post in self.posts.values() if post.room_id == room_id and not post.marks]


class Rig:
    def __init__(self, team, folder):
        self.team, self.lead, self.workspace = team, team.person("lead"), Workspace(folder)
        self.config = Config(
            format=1,
            id="w1",
            lead=self.lead.name,
            lead_id=self.lead.id,
            created_ms=int(time.time() * 1000) - 60_000,
            mattermost=install(team, folder).settings,
        )
        self.chat = self.connect()
        self.heard = Memory()
        self._count = 0

    def connect(self):
        chat = MattermostChat.connect(self.workspace, self.config, AGENTS)
        chat.patience = SocketTimeouts(quiet=0.2, pong=2, first_pause=0.02, longest_pause=0.2)
        return chat

    def request(self, **changes):
        self._count += 1
        fields = {"name": f"f{self._count}-vault", "title": "Card vault", "purpose": "Move it off RSA."}
        fields |= {
            "marker": room_marker("w1", f"F{self._count}"),
            "agents": AGENTS,
            "people": (self.lead.id,),
        }
        return RoomRequest(**fields | changes)

    def room(self):
        return self.chat.open_room(self.request()).id

    def message(self, room_id, text, **fields):
        self._count += 1
        return Message(f"key-{self._count}", "scout", room_id, text, **fields)

    @contextmanager
    def listening(self):
        stop = threading.Event()
        thread = threading.Thread(target=self.chat.listen, args=(self.heard, stop))
        self.heard.links.clear()
        thread.start()
        try:
            self.wait_until_connected()
            yield self.heard
        finally:
            stop.set()
            thread.join()

    def wait_until_connected(self):
        eventually(lambda: self.heard.links == dict.fromkeys(AGENTS, ""), what="the sockets")
