"""The routes as one FastAPI application, with its OpenAPI page."""

from fastapi import Depends
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from api import (
    agents,
    annotations,
    attachments,
    audits,
    breakdowns,
    cases,
    channels,
    choices,
    columns,
    comparisons,
    connections,
    debug,
    dependents,
    differences,
    errors,
    estimates,
    evaluators,
    failures,
    generations,
    histories,
    imports,
    jobs,
    judge_trials,
    knowledge,
    labels,
    models,
    notices,
    people,
    reports,
    reruns,
    results,
    review,
    schedules,
    service,
    sets,
    shares,
    tasks,
    templates,
    to_set,
    workbooks,
)
from api.size import SizeLimit
from core.settings import RELEASE

ABOUT = """
Sets, agents, evaluators, tasks, results and reports, by the same rules as the pages.

Where the server has a sign-in, send `Authorization: Bearer TOKEN`. Tokens are made under your name in the menu bar.
A refusal is `{"error": {"code", "message"}}`: the code is stable, and the message follows `Accept-Language`.
"""

application = FastAPIOffline(
    title="Assay",
    version=RELEASE,
    description=ABOUT,
    redoc_url=None,
    static_url="/docs/assets",
    swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    responses={"4XX": {"model": errors.Refusal, "description": "Refused"}},
    generate_unique_id_function=lambda route: route.name,
    separate_input_output_schemas=False,
    redirect_slashes=False,
)
application.include_router(service.unguarded)
AREAS = (
    service,
    sets,
    imports,
    cases,
    attachments,
    generations,
    agents,
    models,
    evaluators,
    tasks,
    results,
    annotations,
    to_set,
    reports,
    schedules,
    channels,
    columns,
    differences,
    review,
    knowledge,
    connections,
    templates,
    debug,
    estimates,
    reruns,
    labels,
    workbooks,
    choices,
    shares,
    breakdowns,
    comparisons,
    histories,
    audits,
    judge_trials,
    failures,
    people,
    notices,
    jobs,
    dependents,
)
for area in AREAS:
    # This only describes the token. The gate has checked it.
    application.include_router(area.router, dependencies=[Depends(HTTPBearer(auto_error=False))])
application.add_middleware(SizeLimit)
errors.install(application)
