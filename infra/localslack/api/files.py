"""Uploading in Slack's three steps, and looking files up."""

from infra.localslack.api.arguments import Arguments
from infra.localslack.directory import BOT, Json
from infra.localslack.errors import ApiError
from infra.localslack.surfaces import File
from infra.localslack.workspace import Workspace


def get_upload_url(workspace: Workspace, args: Arguments) -> Json:
    if int(args["length"]) < 1:
        raise ApiError("invalid_arguments", "length must be greater than 0")
    file = workspace.add_file(BOT, args["filename"], b"")
    workspace.uploads[file.id] = file
    return {"file_id": file.id, "upload_url": f"{workspace.url}/upload/{file.id}"}


def complete_upload(workspace: Workspace, args: Arguments) -> Json:
    files: list[File] = []
    for entry in args["files"]:
        file = workspace.uploads.get(entry["id"])
        if file is None or not file.content:
            raise ApiError("file_not_found")
        file.title = entry.get("title") or ""
        files.append(file)
    if "channel_id" in args:
        workspace.add_message(
            BOT,
            args.joined_channel(workspace, "channel_id").id,
            args.get("thread_ts"),
            files=files,
        )
    for file in files:
        del workspace.uploads[file.id]
    return {"files": [file.wire() for file in files]}


def info(workspace: Workspace, args: Arguments) -> Json:
    if args["file"] not in workspace.files:
        raise ApiError("file_not_found")
    return {"file": workspace.files[args["file"]].wire()}
