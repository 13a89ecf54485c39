"""Work in the background: how far one job is, and the processes that run them."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.errors import Error
from api.shapes import text_of
from core import jobs
from core.jobs.tokens import Tokens

router = APIRouter(tags=["service"])


class Job(BaseModel):
    status: Literal["queued", "running", "stopping", "done", "failed", "cancelled"]
    stage: str | None
    done: int
    total: int
    tokens: int | None = Field(description="What the model has reported so far. Null is unknown.")
    error: Error | None

    @staticmethod
    def of(job: jobs.Job) -> "Job":
        told = {"stage": text_of(job.stage), "tokens": Tokens.of_job(job).total, "error": Error.of(job.error)}
        return Job.model_validate(vars(job) | told)


class Worker(BaseModel):
    kind: Literal["server", "worker", "command"]
    host: str
    pid: int
    release: str
    jobs: int
    silent: bool = Field(description="Its heartbeat is late.")
    started_at: datetime
    seen_at: datetime


@router.get("/workers")
def list_workers() -> list[Worker]:
    return [Worker.model_validate(each, from_attributes=True) for each in jobs.workers()]
