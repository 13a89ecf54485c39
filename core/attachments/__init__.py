"""Attachments: the images and files of cases. A cell names them, and their content is stored once, by its hash."""

from core.attachments.cells import (
    COLUMN,
    check_count,
    contents,
    from_cell,
    from_line,
    in_cells,
    is_link,
    link,
    names,
    to_cell,
    to_line,
)
from core.attachments.content import PDF, TEXT, check_size, file_name, is_data_url, named_data_url, to_data_url
from core.attachments.markers import IMAGE_TOKENS, base64_of, bytes_of, chat_content, filled, for_a_model, sent, text_of
from core.attachments.spool import Spool
from core.attachments.stored import accept, is_stored, keep, purge, read, record_uses, served, sweep, thumbnail, upload
