"""A real git server: `git http-backend`, behind a token."""

import asyncio
import os
import subprocess
from base64 import b64decode

from aiohttp import web

from tests.support.services.base import BODY, TOKEN, StandIn

_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Tester" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tester@example.com" for who in ("AUTHOR", "COMMITTER")},
}


class GitServer(StandIn):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder / "forge"
        self.work = self.folder / "acme" / "handbook"
        self.date = "2030-01-02"

    async def prepare(self):
        self.create("handbook")
        self.location = f"git+{self.url}/acme/handbook"
        self.settings = {"source_tokens": f"{self.url}/acme={TOKEN}"}

    def create(self, name):
        self.work = self.folder / "acme" / name
        self.work.mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *arguments):
        environment = _ENVIRONMENT | {"GIT_COMMITTER_DATE": f"{self.date}T12:00:00Z"}
        command = ["git", *arguments]
        subprocess.run(command, cwd=self.work, env=environment, check=True, capture_output=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message=Change")

    def put(self, title, text):
        path = self.work / f"{title}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.commit()

    def move(self, title):
        (self.work / "elsewhere").mkdir()
        self.git("mv", f"{title}.md", "elsewhere")
        self.commit()

    restrict = None

    def delete(self, title):
        (self.work / f"{title}.md").unlink()
        self.commit()

    def close(self):
        """A forge says of a repository that a token may not read that there is none."""
        self.fail(404)

    def is_later_page(self, request):
        return b"command=fetch" in request[BODY]

    async def serve(self, request):
        given = b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        if given.decode().partition(":")[2] != self.token:
            return web.Response(status=401, headers={"WWW-Authenticate": "Basic"})
        body = request[BODY]
        if b"command=fetch" in body and b"deepen" not in body:
            for _ in range(body.count(b"want ")):
                await self.give_body("blob")
        environment = _ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
        }
        done = await asyncio.to_thread(
            subprocess.run,
            ["git", "http-backend"],
            input=body,
            env=environment,
            capture_output=True,
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        status = int(headers.pop("Status", "200")[:3])
        return web.Response(status=status, headers=headers, body=content)
