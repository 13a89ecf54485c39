"""Attachments as a function gets them, and as parts of a chat message."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Mapping, Sequence
from typing import Any


def with_bytes(holder: Mapping[str, Any]) -> dict[str, Any]:
    """Add its bytes to each file under `attachments`, as `data`. A link has None, and a text column stays as it is."""
    if not isinstance(files := holder.get("attachments"), list):
        return dict(holder)
    contents = (b64decode(file["data_url"].partition(",")[2]) if file.get("data_url") else None for file in files)
    return {**holder, "attachments": [{**file, "data": next(contents)} for file in files]}


def as_chat_message(message: Mapping[str, Any]) -> dict[str, Any]:
    """Move a message's attachments into its content."""
    rest = {key: value for key, value in message.items() if key != "attachments"}
    return {**rest, "content": content_of(rest["content"], files)} if (files := message.get("attachments")) else rest


def content_of(text: str, files: Sequence[Mapping[str, Any]] | None) -> str | list[dict[str, Any]]:
    """Return a message's content as OpenAI's chat completions take it: text alone, or parts."""
    return [{"type": "text", "text": text}, *map(_part, files)] if files else text


def responses_content(text: str, files: Sequence[Mapping[str, Any]] | None) -> str | list[dict[str, Any]]:
    """Return a message's content as OpenAI's Responses take it."""
    return [{"type": "input_text", "text": text}, *map(_input_part, files)] if files else text


def _input_part(file: Mapping[str, Any]) -> dict[str, Any]:
    if file["media_type"].startswith("image/"):
        return {"type": "input_image", "image_url": file["data_url"] or file["url"], "detail": "auto"}
    if "text" in file:
        return {**_part(file), "type": "input_text"}
    return {"type": "input_file", **(_part(file)["file"] if file["data_url"] else {"file_url": file["url"]})}


def _part(file: Mapping[str, Any]) -> dict[str, Any]:
    if file["media_type"].startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file["data_url"] or file["url"]}}
    if "text" in file:
        return {"type": "text", "text": f"[{file['name']}]\n{file['text']}"}
    if file["data_url"]:
        return {"type": "file", "file": {"filename": file["name"], "file_data": file["data_url"]}}
    # The protocol has no part for a link to a file.
    return {"type": "text", "text": file["url"]}
