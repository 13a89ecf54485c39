"""Find phone numbers, e-mail addresses, card and ID numbers in text, and replace them with stand-ins."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.personal_data.finder import PersonalValue, find, stand_ins
    from core.personal_data.masker import Masker
else:
    lazy.export(__name__)
