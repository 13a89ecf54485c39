"""Settings, read once from `ASSAY_*` environment variables."""

from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from platformdirs import user_data_path
from pydantic import AliasChoices, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

Language = Literal["en", "zh"]

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "0.2.0"
EXCEL_CELL_CHARACTERS = 32_767


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ASSAY_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("assay", appauthor=False))
    database_url: SecretStr | None = None
    secret_key: SecretStr | None = None
    language: Language | None = None
    public_url: str = "http://127.0.0.1:8501"
    allow_link_local: bool = False
    log_level: Literal["info", "warning", "error"] | None = None
    log_details: bool = False

    password: SecretStr | None = None
    admin_password: SecretStr | None = None
    admins: str = ""
    default_role: Literal["none", "viewer", "annotator", "editor", "admin"] = "viewer"

    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    openai_model: str | None = Field(default=None, validation_alias="OPENAI_MODEL")

    max_upload_mb: PositiveFloat = Field(
        default=200, validation_alias=AliasChoices("ASSAY_MAX_UPLOAD_MB", "MAX_EVALUATION_SET_FILE_SIZE_MB")
    )
    max_unpacked_mb: PositiveFloat = 1024
    max_sets: PositiveInt = 1_000
    max_cases: PositiveInt = 200_000
    max_columns: PositiveInt = 50
    max_query_characters: PositiveInt = EXCEL_CELL_CHARACTERS
    max_reference_characters: PositiveInt = EXCEL_CELL_CHARACTERS
    max_cell_characters: PositiveInt = EXCEL_CELL_CHARACTERS
    max_turns: PositiveInt = 100
    max_attachment_mb: PositiveFloat = 20
    max_attachments: PositiveInt = 10
    max_image_pixels: PositiveInt = 50_000_000
    max_task_sets: PositiveInt = 5
    max_task_variants: PositiveInt = 5
    max_task_evaluators: PositiveInt = 10
    max_repeats: PositiveInt = 10
    default_concurrency: PositiveInt = 5
    max_concurrency: PositiveInt = 200
    max_running_tasks: PositiveInt = 5
    max_task_channels: PositiveInt = 10
    max_mail_recipients: PositiveInt = 50
    max_generated_cases: PositiveInt = 200
    max_scenario_characters: PositiveInt = 4_000
    max_document_characters: PositiveInt = 2_000_000
    max_passages: PositiveInt = 20_000
    max_reply_mb: PositiveFloat = 10
    max_reply_seconds: PositiveFloat = 300
    max_code_seconds: PositiveFloat = 5
    max_code_mb: PositiveInt = 256
    max_set_name_characters: PositiveInt = 64
    max_name_characters: PositiveInt = 50
    max_description_characters: PositiveInt = 200


@cache
def settings() -> Settings:
    return Settings()


def public_url(path: str = "", **query: str | int) -> str:
    """Return the address at which people reach a page."""
    return f"{settings().public_url.rstrip('/')}/{path}{'?' if query else ''}{urlencode(query)}"
