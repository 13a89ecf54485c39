"""Channels: where alerts go. docs/watch.md has each service's request and refusal."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.channels.client import Address, send
    from core.channels.kinds import KINDS, MAIL, WEBHOOK, ChannelKind
    from core.channels.mail import MailSettings, PartlySent, Security, read_mail_settings
    from core.channels.message import ChannelMessage
    from core.channels.stored import CHANNELS, Channel, address_of, delete, get, listed, named, save, send_test
else:
    lazy.export(__name__)
