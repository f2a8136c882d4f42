"""The stand-in's data, and the events that changes to it cause. The caller holds `lock`."""

import json
import secrets
import threading
import time
from collections import defaultdict

LONGEST_POST = 16_383


class ApiError(Exception):
    def __init__(self, status, code):
        self.status = status
        self.body = {"id": code, "message": code.replace(".", " "), "status_code": status}


def forbidden():
    return ApiError(403, "api.context.permissions.app_error")


def new_id():
    return secrets.token_hex(13)


def now_ms():
    return int(time.time() * 1000)


def found(table, key):
    if key not in table:
        raise ApiError(404, "app.missing.app_error")
    return table[key]


class World:
    def __init__(self):
        self.lock = threading.RLock()
        self.users, self.bots, self.tokens, self.passwords = {}, {}, {}, {}
        self.teams, self.channels, self.posts, self.files, self.hooks = {}, {}, {}, {}, {}
        self.members = defaultdict(set)  # by team id or channel id
        self.timeline = defaultdict(list)  # by channel id, oldest first
        self.reactions = defaultdict(dict)
        self.streams = {}
        self.pending = {}
        self.settings = {"MaxPostSize": str(LONGEST_POST)}
        self.bots_allowed = self.files_allowed = True

    def add_user(self, name, **fields):
        if self.named(name):
            raise ApiError(400, "app.user.save.username_exists.app_error")
        user = {"id": new_id(), "username": name, "delete_at": 0, "roles": "system_user", **fields}
        self.users[user["id"]] = user
        return user

    def named(self, name):
        return next((user for user in self.users.values() if user["username"] == name), None)

    def add_token(self, user_id):
        token = new_id()
        self.tokens[token] = user_id
        return token

    def signed_in(self, token):
        user = self.users.get(self.tokens.get(token))
        return user if user and not user["delete_at"] else None

    def add_channel(self, creator_id, **fields):
        blank = {"purpose": "", "display_name": "", "delete_at": 0, "last_post_at": 0, "total_msg_count": 0}
        channel = {**blank, "id": new_id(), "creator_id": creator_id, "create_at": now_ms(), **fields}
        self.channels[channel["id"]] = channel
        return channel

    def readable(self, user, channel_id):
        channel = found(self.channels, channel_id)
        if user["id"] not in self.members[channel_id] and "system_admin" not in user["roles"]:
            raise forbidden()
        return channel

    def live_post(self, post_id):
        post = found(self.posts, post_id)
        if post["delete_at"]:
            raise ApiError(404, "app.post.get.app_error")
        return post

    def add_post(self, user_id, channel_id, message, **fields):
        channel = self.channels[channel_id]
        post = {"id": new_id(), "user_id": user_id, "channel_id": channel_id, "message": message, "props": {}}
        post |= {"root_id": "", "type": "", "create_at": now_ms(), "edit_at": 0, "delete_at": 0}
        post |= {"is_pinned": False, "file_ids": [], **fields}
        if self.users[user_id].get("is_bot"):
            post["props"] = {**post["props"], "from_bot": "true"}
        self.posts[post["id"]] = post
        timeline = self.timeline[channel_id]
        timeline.append(post)
        if post["create_at"] < channel["last_post_at"]:
            timeline.sort(key=lambda each: each["create_at"])
        channel["last_post_at"] = max(channel["last_post_at"], post["create_at"])
        channel["total_msg_count"] += 1
        self.tell("posted", channel_id, post=json.dumps(post), channel_type=channel["type"])
        return post

    def tell(self, event, channel, only=None, **data):
        for stream in self.streams.values():
            if stream.user_id == only if only else stream.user_id in self.members[channel]:
                stream.push(event, data, "" if only else channel)
