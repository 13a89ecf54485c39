PYTHON ?= python3
BIN := .venv/bin

.PHONY: run quick test check screenshots browser postgres interpreters pins

run: .venv/installed
	$(BIN)/python assay.py serve

quick: .venv/installed-dev
	$(BIN)/python -m pytest -q -n 4 --dist worksteal -m "not (browser or engine or process or simulation or postgresql)"

test: .venv/installed-dev browser postgres interpreters
	$(BIN)/python -m compileall -q api assay cli core pages
	$(BIN)/python -m pytest -n 3 --dist worksteal --durations 20

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Follows each guide in a browser, and takes its pictures again. The Chinese ones need a font, such as fonts-noto-cjk.
screenshots: .venv/installed-dev browser
	ASSAY_TEST_RETAKE=1 $(BIN)/python -m pytest -q -n 2 tests/browser/guides

# Debian's headless Chromium, which takes the least CPU, when we may install it; else the system's; else Playwright's.
browser: .venv/installed-dev
	@command -v chromium-headless-shell >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium-headless-shell; } \
	|| command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| $(BIN)/playwright install --with-deps chromium

# The tests start a server of their own from these programs. Without them they skip, or with CI set they fail.
postgres:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 \
	|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql; } \
	|| { echo "PostgreSQL is not installed, so its tests can't run. Install it, and put initdb on the PATH."; [ -z "$$CI" ]; }

# Two more environments for the tests: Python 3.9 with an old pydantic, and agents' servers that have pins of their own.
interpreters: .venv/servers/installed
	@[ -x .venv/oldest/bin/python ] \
	|| { { command -v python3.9 >/dev/null && python3.9 -m venv .venv/oldest \
	       || micromamba create -q -y -p "$$PWD/.venv/oldest" -c conda-forge python=3.9 pip; } \
	     && .venv/oldest/bin/python -m pip install -q "pydantic==1.10.*"; } \
	|| { echo "Neither python3.9 nor micromamba is installed, so the tests on Python 3.9 can't run."; [ -z "$$CI" ]; }

.venv/servers/installed: tests/support/served/requirements.txt | $(BIN)/python
	$(BIN)/python -m venv --without-pip .venv/servers
	$(BIN)/python -m pip --python .venv/servers/bin/python install -q --no-deps --no-compile -r $<
	@touch $@

# After a change to the dependencies in pyproject.toml. Needs uv.
pins:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
	  -c requirements.txt -o requirements-dev.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate tests/support/served/requirements.in \
	  -o tests/support/served/requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Assay needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements.txt
	@touch $@

.venv/installed-dev: requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements-dev.txt
	@touch $@ .venv/installed
