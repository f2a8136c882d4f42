"""The REST calls. Each takes the world, the caller, the body or query, and the ids in its path."""

import json
import re

from tests.support.standin.world import LONGEST_POST, ApiError, forbidden, found, new_id, now_ms

ROUTES = []
OK = {"status": "OK"}


def route(method, path, who="user"):
    def register(handler):
        ROUTES.append((method, re.compile(path.replace("*", "([^/]+)")), who, handler))
        return handler

    return register


route("GET", "/system/ping", "anyone")(lambda world, me, query: OK)
route("GET", "/config/client")(lambda world, me, query: world.settings)
route("GET", "/users/*")(lambda world, me, query, user: me if user == "me" else found(world.users, user))
route("GET", "/users/username/*")(lambda world, me, query, name: world.named(name) or found({}, name))
route("GET", "/bots/*", "admin")(lambda world, me, query, bot: found(world.bots, bot))
route("PUT", "/teams/*/members/*/schemeRoles", "admin")(lambda world, me, body, team, user: OK)
route("GET", "/files/*")(lambda world, me, query, file: found(world.files, file)["content"])
route("GET", "/files/*/info")(lambda world, me, query, file: {"name": found(world.files, file)["name"]})
route("GET", "/posts/*/reactions")(lambda world, me, query, post: list(world.reactions[post].values()))


@route("POST", "/users", "admin")
def create_user(world, me, body):
    user = world.add_user(body["username"])
    world.passwords[user["id"]] = body["password"]
    return user


@route("POST", "/users/*/tokens", "admin")
def create_token(world, me, body, user_id):
    days = int(world.settings.get("MaximumPersonalAccessTokenLifetimeDays", 0))
    expires_at = body.get("expires_at", 0)
    if days and not expires_at:
        raise ApiError(400, "app.user_access_token.expires_at_required.app_error")
    if days and expires_at > now_ms() + days * 86_400_000:
        raise ApiError(400, "app.user_access_token.expires_at_too_far.app_error")
    return {"token": world.add_token(user_id), "expires_at": expires_at}


@route("POST", "/users/login", "anyone")
def log_in(world, me, body):
    user = world.named(body["login_id"])
    if not user or world.passwords.get(user["id"]) != body["password"]:
        raise ApiError(401, "api.user.login.invalid_credentials_email_username")
    return user, {"Token": world.add_token(user["id"])}


@route("PUT", "/users/*/patch")
def rename_user(world, me, body, user_id):
    world.users[user_id]["username"] = body["username"]
    return world.users[user_id]


@route("DELETE", "/users/*", "admin")
def deactivate(world, me, body, user_id):
    world.users[user_id]["delete_at"] = now_ms()
    return OK


@route("POST", "/bots", "admin")
def create_bot(world, me, body):
    if not world.bots_allowed:
        raise ApiError(403, "api.bot.create_disabled")
    user = world.add_user(body["username"], is_bot=True)
    return world.bots.setdefault(user["id"], {"user_id": user["id"], **body})


@route("POST", "/bots/*/(enable|disable)", "admin")
def switch_bot(world, me, body, bot_id, action):
    world.users[bot_id]["delete_at"] = now_ms() if action == "disable" else 0
    return world.bots[bot_id]


@route("POST", "/teams")
def create_team(world, me, body):
    team = {"id": new_id(), **body}
    world.teams[team["id"]] = team
    team["square"] = world.add_channel("", team_id=team["id"], name="town-square", type="O")["id"]
    join_team(world, me, {"user_id": me["id"]}, team["id"])
    return team


@route("GET", "/teams/name/*")
def team_by_name(world, me, query, name):
    team = found({team["name"]: team for team in world.teams.values()}, name)
    require_team(world, me, team["id"])
    return team


@route("GET", "/users/me/teams")
def my_teams(world, me, query):
    return [team for team in world.teams.values() if me["id"] in world.members[team["id"]]]


@route("POST", "/teams/*/members", "admin")
def join_team(world, me, body, team_id):
    for place in (team_id, world.teams[team_id]["square"]):
        world.members[place].add(body["user_id"])
    return {"delete_at": 0}


def require_team(world, me, team_id):
    if me["id"] not in world.members[team_id] and "system_admin" not in me["roles"]:
        raise forbidden()


@route("GET", "/teams/*/members/*")
def team_member(world, me, query, team_id, user_id):
    require_team(world, me, team_id)
    return found({member: {"delete_at": 0} for member in world.members[team_id]}, user_id)


@route("GET", "/users/me/teams/*/channels")
def my_channels(world, me, query, team_id):
    require_team(world, me, team_id)
    return [
        channel
        for channel in world.channels.values()
        if me["id"] in world.members[channel["id"]] and channel["team_id"] in (team_id, "")
        if not channel["delete_at"] or query.get("include_deleted") == "true"
    ]


@route("POST", "/channels")
def create_channel(world, me, body):
    require_team(world, me, body["team_id"])
    valid_name = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}[a-z0-9]", body["name"])
    if not valid_name or len(body["display_name"]) > 64 or len(body.get("purpose", "")) > 250:
        raise ApiError(400, "model.channel.is_valid.app_error")
    if any((c["team_id"], c["name"]) == (body["team_id"], body["name"]) for c in world.channels.values()):
        raise ApiError(400, "store.sql_channel.save_channel.exists.app_error")
    channel = world.add_channel(me["id"], **body)
    world.members[channel["id"]].add(me["id"])
    world.add_post(
        me["id"], channel["id"], f"{me['username']} joined the channel.", type="system_join_channel"
    )
    return channel


@route("POST", "/channels/direct")
def direct_channel(world, me, user_ids):
    name = "__".join(sorted(user_ids))
    channel = next((each for each in world.channels.values() if each["name"] == name), None)
    channel = channel or world.add_channel(me["id"], team_id="", name=name, type="D")
    world.members[channel["id"]].update(user_ids)
    return channel


@route("GET", "/channels/*")
def get_channel(world, me, query, channel_id):
    channel = found(world.channels, channel_id)
    public = channel["type"] == "O" and me["id"] in world.members[channel["team_id"]]
    return channel if public else world.readable(me, channel_id)


@route("PUT", "/channels/*/patch")
def patch_channel(world, me, body, channel_id):
    world.readable(me, channel_id).update(body)
    return world.channels[channel_id]


@route("DELETE", "/channels/*")
def archive_channel(world, me, body, channel_id):
    channel = world.readable(me, channel_id)
    if channel["delete_at"]:
        raise ApiError(400, "api.channel.delete_channel.deleted.app_error")
    channel["delete_at"] = now_ms()
    return OK


@route("POST", "/channels/*/restore", "admin")
def restore_channel(world, me, body, channel_id):
    world.channels[channel_id]["delete_at"] = 0
    return world.channels[channel_id]


@route("POST", "/channels/*/members")
def add_member(world, me, body, channel_id):
    channel, user_id = world.readable(me, channel_id), body["user_id"]
    if user_id not in world.members[channel["team_id"]]:
        raise ApiError(404, "app.team.get_member.missing.app_error")
    if user_id not in world.members[channel_id]:
        world.members[channel_id].add(user_id)
        world.tell("user_added", channel_id, user_id=user_id)
        text = f"@{world.users[user_id]['username']} added to the channel by {me['username']}."
        world.add_post(me["id"], channel_id, text, type="system_add_to_channel")
    return {"user_id": user_id}


@route("DELETE", "/channels/*/members/*")
def remove_member(world, me, body, channel_id, user_id):
    world.readable(me, channel_id)
    world.members[channel_id].discard(user_id)
    world.tell("user_removed", channel_id, only=user_id, channel_id=channel_id)
    return OK


@route("GET", "/channels/*/members")
def list_members(world, me, query, channel_id):
    world.readable(me, channel_id)
    size = int(query.get("per_page", 60))
    start = int(query.get("page", 0)) * size
    return [{"user_id": user_id} for user_id in sorted(world.members[channel_id])[start : start + size]]


@route("GET", "/channels/*/members/*")
def get_member(world, me, query, channel_id, user_id):
    return found(
        {member["user_id"]: member for member in list_members(world, me, query, channel_id)}, user_id
    )


@route("GET", "/channels/*/posts")
def list_posts(world, me, query, channel_id):
    world.readable(me, channel_id)
    size = min(int(query.get("per_page", 60)), 200)
    skip = size * int(query.get("page", 0))
    before = world.posts[query["before"]]["create_at"] if "before" in query else float("inf")
    page = []
    for post in reversed(world.timeline[channel_id]):
        if post["create_at"] < before and not post["delete_at"]:
            page.append(post)
            if len(page) == skip + size:
                break
    return {
        "order": [post["id"] for post in page[skip:]],
        "posts": {post["id"]: post for post in page[skip:]},
    }


@route("POST", "/posts")
def create_post(world, me, body):
    channel = world.readable(me, body["channel_id"])
    if channel["delete_at"]:
        raise ApiError(400, "api.post.create_post.can_not_post_to_deleted.error")
    earlier = world.pending.get(body.get("pending_post_id"))
    if earlier and now_ms() - earlier["create_at"] < 30_000:
        return earlier
    root = world.posts.get(body.get("root_id"))
    if body.get("root_id") and (not root or root["delete_at"] or root["root_id"]):
        raise ApiError(400, "api.post.create_post.root_id.app_error")
    require_fits(body["message"])
    allowed = ["root_id", "props", "file_ids", *(["create_at"] if "system_admin" in me["roles"] else [])]
    post = world.add_post(
        me["id"], channel["id"], body["message"], **{k: body[k] for k in allowed if body.get(k)}
    )
    if body.get("pending_post_id"):
        world.pending[body["pending_post_id"]] = post
    return post


def require_fits(message):
    if len(message) > LONGEST_POST:
        raise ApiError(400, "model.post.is_valid.msg.app_error")


@route("GET", "/posts/*")
def get_post(world, me, query, post_id):
    post = world.live_post(post_id)
    get_channel(world, me, query, post["channel_id"])
    return post


def writable(world, me, post_id):
    post = world.posts.get(post_id)
    if not post or post["delete_at"] or (post["user_id"] != me["id"] and "system_admin" not in me["roles"]):
        raise forbidden()
    return post


@route("PUT", "/posts/*/patch")
def patch_post(world, me, body, post_id):
    post = writable(world, me, post_id)
    require_fits(body["message"])
    if body["message"] != post["message"]:
        post.update(message=body["message"], edit_at=now_ms())
    world.tell("post_edited", post["channel_id"], post=json.dumps(post))
    return post


@route("DELETE", "/posts/*")
def delete_post(world, me, body, post_id):
    post = writable(world, me, post_id)
    for each in world.timeline[post["channel_id"]]:
        if post_id in (each["id"], each["root_id"]):
            each["delete_at"] = now_ms()
    world.tell("post_deleted", post["channel_id"], post=json.dumps(post))
    return OK


@route("POST", "/posts/*/move")
def move_post(world, me, body, post_id):
    """As Mattermost moves a thread of one post, once its mover has deleted the notice."""
    if world.settings.get("FeatureFlagMoveThreadsEnabled") != "true":
        raise ApiError(501, "api.post.move_thread.disabled.app_error")
    post = get_post(world, me, body, post_id)
    world.readable(me, body["channel_id"])
    post["delete_at"] = now_ms()
    return world.add_post(post["user_id"], body["channel_id"], post["message"], props=post["props"])


@route("POST", "/posts/*/pin")
def pin_post(world, me, body, post_id):
    post = get_post(world, me, body, post_id)
    post["is_pinned"] = True
    world.tell("post_edited", post["channel_id"], post=json.dumps(post))
    return OK


@route("POST", "/reactions")
def react(world, me, body):
    post = get_post(world, me, body, body["post_id"])
    world.reactions[post["id"]][me["id"], body["emoji_name"]] = body
    world.tell("reaction_added", post["channel_id"], reaction=json.dumps(body))
    return body


@route("POST", "/files")
def upload(world, me, form):
    if not world.files_allowed:
        raise ApiError(501, "api.file.attachments.disabled.app_error")
    world.readable(me, form["channel_id"]["content"].decode())
    world.files[file_id := new_id()] = form["files"]
    return {"file_infos": [{"id": file_id}]}


@route("POST", "/hooks/incoming")
def create_webhook(world, me, body):
    hook = {"id": new_id(), "user_id": me["id"], **body}
    return world.hooks.setdefault(hook["id"], hook)


@route("POST", "/hooks/([0-9a-f]{26})", "anyone")
def call_webhook(world, me, body, hook_id):
    hook = found(world.hooks, hook_id)
    world.add_post(hook["user_id"], hook["channel_id"], body["text"], props={"from_webhook": "true"})
    return OK
