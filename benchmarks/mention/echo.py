"""The least that a bot can do: hear a post and answer it. The token comes on standard input."""

import json
import sys

import requests
from websockets.sync.client import connect


def main(url: str, own_id: str) -> None:
    login = {"Authorization": f"Bearer {input()}"}
    session = requests.Session()
    session.trust_env = False
    with connect(f"ws{url.removeprefix('http')}/api/v4/websocket", additional_headers=login) as socket:
        socket.recv()
        print("listening", flush=True)
        for frame in map(json.loads, socket):
            post = json.loads(frame["data"]["post"]) if frame.get("event") == "posted" else None
            if post and post["user_id"] != own_id and not post["type"]:
                answer = {"channel_id": post["channel_id"], "root_id": post["id"], "message": post["message"]}
                session.post(f"{url}/api/v4/posts", json=answer, headers=login, timeout=30)


if __name__ == "__main__":
    main(*sys.argv[1:])
