"""The content of attachments."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from api.shapes import A_FILE
from core import attachments

router = APIRouter(prefix="/attachments", tags=["sets"])


@router.get("/{sha256}", response_class=Response, responses=A_FILE)
def get_attachment(sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")], thumbnail: bool = False) -> Response:
    """By the `sha256` that a case or a result gives. With `thumbnail`, an image comes as a small JPEG."""
    content, headers = attachments.served(sha256, small=thumbnail)
    return Response(content, headers=headers)
