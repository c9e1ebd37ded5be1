"""Modals and the Home tab."""

import time

from infra.localslack.api.arguments import Arguments
from infra.localslack.blocks.blockkit import Home, Modal
from infra.localslack.blocks.validation import accept_view
from infra.localslack.directory import Json
from infra.localslack.errors import ApiError
from infra.localslack.surfaces import View
from infra.localslack.workspace import Workspace

MODAL_STACK = 3


def open(workspace: Workspace, args: Arguments) -> Json:
    definition = accept_view(args["view"], Modal)
    user = _exchange(workspace, args["trigger_id"])
    if stack := workspace.modals[user]:
        close_modal(workspace, stack[0], all=True)
    return {"view": push_modal(workspace, user, definition).wire()}


def push(workspace: Workspace, args: Arguments) -> Json:
    definition = accept_view(args["view"], Modal)
    user = _exchange(workspace, args["trigger_id"])
    if not workspace.modals[user]:
        raise ApiError("not_found")
    return {"view": push_modal(workspace, user, definition).wire()}


def update(workspace: Workspace, args: Arguments) -> Json:
    view = workspace.views.get(args["view_id"])
    if view is None:
        raise ApiError("not_found")
    _check_hash(view, args)
    view.define(accept_view(args["view"], Home if view.definition["type"] == "home" else Modal))
    return {"view": view.wire()}


def publish(workspace: Workspace, args: Arguments) -> Json:
    definition = accept_view(args["view"], Home)
    user = args["user_id"]
    if user not in workspace.people:
        raise ApiError("user_not_found")
    if view := workspace.homes.get(user):
        _check_hash(view, args)
        view.define(definition)
    else:
        view = workspace.homes[user] = _new_view(workspace, user, definition)
    return {"view": view.wire()}


def push_modal(workspace: Workspace, user: str, definition: Json) -> View:
    stack = workspace.modals[user]
    if len(stack) == MODAL_STACK:
        raise ApiError("push_limit_reached")
    stack.append(_new_view(workspace, user, definition))
    return stack[-1]


def close_modal(workspace: Workspace, view: View, *, all: bool) -> None:
    stack = workspace.modals[view.user]
    for closing in [modal for modal in stack if all or modal is view]:
        stack.remove(closing)
        del workspace.views[closing.id]
    workspace.changed()


def _new_view(workspace: Workspace, user: str, definition: Json) -> View:
    view = View(directory=workspace, id=workspace.new_id("V"), user=user)
    view.define(definition)
    workspace.views[view.id] = view
    return view


def _check_hash(view: View, args: Arguments) -> None:
    if args.get("hash", view.hash) != view.hash:
        raise ApiError("hash_conflict")


def _exchange(workspace: Workspace, trigger_id: str) -> str:
    trigger = workspace.triggers.get(trigger_id)
    if trigger is None:
        raise ApiError("invalid_trigger_id")
    if not trigger.uses:
        raise ApiError("exchanged_trigger_id")
    if time.monotonic() > trigger.expires:
        raise ApiError("expired_trigger_id")
    trigger.uses -= 1
    return trigger.user
