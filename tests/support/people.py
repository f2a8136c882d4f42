"""Acts as people on a Mattermost server, real or stand-in. It shares no code with the adapter."""

import os
import secrets
import time
from contextlib import contextmanager

import requests

from tests.support.standin import StandIn


def real_server():
    """The URL and admin token of a server that tests may fill with teams and users, if there is one."""
    url, token = (os.environ.get(f"SHIPROOM_TEST_MATTERMOST_{name}") for name in ("URL", "TOKEN"))
    return (url.rstrip("/"), token) if url and token else None


@contextmanager
def any_team():
    """A fresh team on the real server if there is one, or else on a stand-in."""
    if real := real_server():
        yield Team(*real, unique=True)
    else:
        with StandIn() as server:
            yield Team(server.url, server.admin_token)


def eventually(look, seconds=30, what="it"):
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (seen := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return seen


class Team:
    """A new team. With `unique`, every name starts with `prefix`, so that runs can share a server."""

    def __init__(self, url, admin_token, unique=False, ca_file=None):
        self.url, self.admin_token, self.ca_file = url, admin_token, ca_file
        self.prefix = f"t{secrets.token_hex(3)}-" if unique else ""
        self.name = f"{self.prefix}security"
        self.admin = Account(self, admin_token)
        self.id = self.admin.call("POST", "/teams", name=self.name, display_name=self.name, type="I")["id"]
        self._people = {}

    def person(self, role, in_team=True):
        """The account with this role as its name, made on first use."""
        if role not in self._people:
            name, password = self.prefix + role, f"{secrets.token_hex(8)}aA1!"
            self.admin.call(
                "POST", "/users", username=name, password=password, email=f"{name}@example.invalid"
            )
            login = self.admin.request(
                "POST", "/api/v4/users/login", {"login_id": name, "password": password}
            )
            self._people[role] = Account(self, login.headers["Token"])
            if in_team:
                self.add(self._people[role].id)
        return self._people[role]

    def bot(self, name, in_team=True):
        """A bot that is not shiproom's."""
        user_id = self.admin.call("POST", "/bots", username=self.prefix + name)["user_id"]
        if in_team:
            self.add(user_id)
        return Account(self, self.admin.call("POST", f"/users/{user_id}/tokens", description="test")["token"])

    def add(self, user_id):
        self.admin.call("POST", f"/teams/{self.id}/members", team_id=self.id, user_id=user_id)

    def user_id(self, name):
        return self.admin.call("GET", f"/users/username/{self.prefix}{name}")["id"]

    def switch_bot(self, name, on):
        self.admin.call("POST", f"/bots/{self.user_id(name)}/{'enable' if on else 'disable'}")


class Account:
    """Rooms are given by id. Posts are the server's own JSON."""

    def __init__(self, team, token):
        self.team, self.token = team, token
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = str(team.ca_file) if team.ca_file else True
        me = self.call("GET", "/users/me")
        self.id, self.name = me["id"], me["username"]

    def request(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = self._session.request(method, self.team.url + path, json=body, headers=headers, timeout=60)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response

    def call(self, method, path, **body):
        return self.request(method, f"/api/v4{path}", body or None).json()

    def say(self, room, text, thread="", **fields):
        return self.call("POST", "/posts", channel_id=room, message=text, root_id=thread, **fields)

    def edit(self, post, text):
        return self.call("PUT", f"/posts/{post['id']}/patch", message=text)

    def delete(self, post):
        self.call("DELETE", f"/posts/{post['id']}")

    def say_by_webhook(self, room, text):
        """Through an incoming webhook that this account owns."""
        roles = f"/teams/{self.team.id}/members/{self.id}/schemeRoles"
        self.team.admin.call("PUT", roles, scheme_admin=True, scheme_user=True)
        hook = self.call("POST", "/hooks/incoming", channel_id=room)
        self.request("POST", f"/hooks/{hook['id']}", {"text": text})
        return self.wait_for(room, lambda post: post["message"] == text and post["props"].get("from_webhook"))

    def create_room(self, name, *user_ids, private=True, purpose=""):
        channel = {"name": name, "display_name": name, "type": "P" if private else "O", "purpose": purpose}
        room = self.call("POST", "/channels", team_id=self.team.id, **channel)["id"]
        for user_id in user_ids:
            self.invite(room, user_id)
        return room

    def invite(self, room, user_id):
        self.call("POST", f"/channels/{room}/members", user_id=user_id)

    def archive(self, room):
        self.call("DELETE", f"/channels/{room}")

    def direct(self, user_id):
        return self.request("POST", "/api/v4/channels/direct", [self.id, user_id]).json()["id"]

    def rooms(self, archived_too=False):
        """This account's channels, by name."""
        path = f"/users/me/teams/{self.team.id}/channels?include_deleted={str(archived_too).lower()}"
        return {channel["name"]: channel for channel in self.call("GET", path)}

    def members(self, room):
        return {member["user_id"] for member in self.call("GET", f"/channels/{room}/members")}

    def read(self, room, pages=1000):
        """Oldest first, without system posts. A page has 200 posts."""
        posts = {}
        for page in range(pages):
            reply = self.call("GET", f"/channels/{room}/posts?per_page=200&page={page}")
            posts |= {post_id: reply["posts"][post_id] for post_id in reply["order"]}
            if len(reply["order"]) < 200:
                break
        return [post for post in reversed(posts.values()) if not post["type"]]

    def wait_for(self, room, wanted, after=None, seconds=30):
        """The first post by someone else that holds the text `wanted`, or any that passes it as a test."""

        def fits(post):
            if after and (post["create_at"] < after["create_at"] or post["id"] == after["id"]):
                return False
            return (
                wanted(post) if callable(wanted) else wanted in post["message"] and post["user_id"] != self.id
            )

        try:
            return eventually(
                lambda: next(filter(fits, self.read(room, pages=1)), None), seconds, repr(wanted)
            )
        except AssertionError as error:
            said = "\n---\n".join(post["message"] for post in self.read(room, pages=1)[-8:])
            raise AssertionError(f"{error}; the room ends with:\n{said}") from None

    def files(self, post):
        """The post's attachments, by name."""
        return {
            self.call("GET", f"/files/{file}/info")["name"]: self.request(
                "GET", f"/api/v4/files/{file}"
            ).content.decode()
            for file in post.get("file_ids") or ()
        }

    def reactions(self, post):
        return [each["emoji_name"] for each in self.call("GET", f"/posts/{post['id']}/reactions") or ()]
