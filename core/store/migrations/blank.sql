BEGIN TRANSACTION;
CREATE TABLE agent_versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	number INTEGER NOT NULL,
	note TEXT NOT NULL,
	agent_id INTEGER NOT NULL,
	spec JSON NOT NULL,
	CONSTRAINT fk_agent_versions_agent_id FOREIGN KEY(agent_id) REFERENCES agents (id) ON DELETE CASCADE,
	CONSTRAINT uq_agent_versions_agent_id_number UNIQUE (agent_id, number)
);
CREATE TABLE agents (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	latest_version INTEGER NOT NULL,
	sealed_keys TEXT,
	requests_per_minute INTEGER
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0020');
CREATE TABLE annotations (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	task_id INTEGER NOT NULL,
	result_id INTEGER NOT NULL,
	superseded_at DATETIME,
	verdict TEXT,
	scores JSON NOT NULL,
	tags JSON NOT NULL,
	note TEXT,
	corrected_output TEXT, source TEXT,
	CONSTRAINT fk_annotations_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_annotations_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE assignments (
	result_id INTEGER NOT NULL,
	task_id INTEGER NOT NULL,
	person TEXT NOT NULL,
	CONSTRAINT pk_assignments PRIMARY KEY (result_id),
	CONSTRAINT fk_assignments_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_assignments_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE attachment_uses (
	case_row_id INTEGER NOT NULL,
	sha256 TEXT NOT NULL,
	CONSTRAINT pk_attachment_uses PRIMARY KEY (case_row_id, sha256),
	CONSTRAINT fk_attachment_uses_case_row_id FOREIGN KEY(case_row_id) REFERENCES cases (id) ON DELETE CASCADE,
	CONSTRAINT fk_attachment_uses_sha256 FOREIGN KEY(sha256) REFERENCES attachments (sha256)
);
CREATE TABLE attachments (
	sha256 TEXT NOT NULL,
	media_type TEXT NOT NULL,
	file_id INTEGER NOT NULL,
	held_until DATETIME,
	thumbnail BLOB,
	CONSTRAINT pk_attachments PRIMARY KEY (sha256),
	CONSTRAINT fk_attachments_file_id FOREIGN KEY(file_id) REFERENCES files (id) ON DELETE CASCADE
);
CREATE TABLE audit_draws (
	task_id INTEGER NOT NULL,
	"cluster" INTEGER NOT NULL,
	rank INTEGER NOT NULL,
	drawn_at DATETIME NOT NULL,
	CONSTRAINT pk_audit_draws PRIMARY KEY (task_id, "cluster"),
	CONSTRAINT fk_audit_draws_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE cases (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	set_id INTEGER NOT NULL,
	case_id INTEGER NOT NULL,
	since INTEGER NOT NULL,
	until INTEGER,
	position FLOAT NOT NULL,
	session_id TEXT,
	turn INTEGER,
	"query" TEXT NOT NULL,
	reference TEXT,
	cells JSON NOT NULL,
	CONSTRAINT fk_cases_set_id FOREIGN KEY(set_id) REFERENCES sets (id) ON DELETE CASCADE
);
CREATE TABLE channels (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	kind TEXT NOT NULL,
	host TEXT NOT NULL,
	mail JSON,
	sealed_keys TEXT,
	every_run BOOLEAN NOT NULL,
	language TEXT NOT NULL,
	tried_at DATETIME,
	problem JSON
);
CREATE TABLE choices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	task_id INTEGER NOT NULL,
	first_id INTEGER NOT NULL,
	second_id INTEGER NOT NULL,
	superseded_at DATETIME,
	winner TEXT,
	CONSTRAINT fk_choices_first_id FOREIGN KEY(first_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_choices_second_id FOREIGN KEY(second_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_choices_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE credential (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	person_id INTEGER NOT NULL,
	digest TEXT NOT NULL,
	role INTEGER NOT NULL,
	token_name TEXT,
	created_at DATETIME NOT NULL,
	expires_at DATETIME,
	used_at DATETIME,
	CONSTRAINT fk_credential_person_id FOREIGN KEY(person_id) REFERENCES person (id) ON DELETE CASCADE,
	CONSTRAINT uq_credential_digest UNIQUE (digest)
);
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER,
	channel_id INTEGER,
	sealed_keys TEXT,
	recipient TEXT NOT NULL,
	message JSON NOT NULL,
	attempts INTEGER NOT NULL,
	next_at DATETIME NOT NULL,
	problem JSON,
	CONSTRAINT fk_deliveries_channel_id FOREIGN KEY(channel_id) REFERENCES channels (id) ON DELETE CASCADE,
	CONSTRAINT fk_deliveries_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE documents (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	base_id INTEGER NOT NULL,
	name TEXT NOT NULL,
	characters INTEGER NOT NULL,
	passages INTEGER NOT NULL,
	CONSTRAINT fk_documents_base_id FOREIGN KEY(base_id) REFERENCES knowledge_bases (id) ON DELETE CASCADE
);
CREATE TABLE evaluator_versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	number INTEGER NOT NULL,
	note TEXT NOT NULL,
	evaluator_id INTEGER NOT NULL,
	spec JSON NOT NULL,
	CONSTRAINT fk_evaluator_versions_evaluator_id FOREIGN KEY(evaluator_id) REFERENCES evaluators (id) ON DELETE CASCADE,
	CONSTRAINT uq_evaluator_versions_evaluator_id_number UNIQUE (evaluator_id, number)
);
CREATE TABLE evaluators (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	latest_version INTEGER NOT NULL
, sealed_keys TEXT);
CREATE TABLE facts (
	name TEXT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_facts PRIMARY KEY (name)
);
CREATE TABLE file_chunks (
	file_id INTEGER NOT NULL,
	number INTEGER NOT NULL,
	data BLOB NOT NULL,
	CONSTRAINT pk_file_chunks PRIMARY KEY (file_id, number),
	CONSTRAINT fk_file_chunks_file_id FOREIGN KEY(file_id) REFERENCES files (id) ON DELETE CASCADE
);
CREATE TABLE files (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	size BIGINT NOT NULL
);
CREATE TABLE form_drafts (
	id TEXT NOT NULL,
	contents TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	CONSTRAINT pk_form_drafts PRIMARY KEY (id)
);
CREATE TABLE generation_steps (
	job_id INTEGER NOT NULL,
	name TEXT NOT NULL,
	outcome JSON NOT NULL,
	CONSTRAINT pk_generation_steps PRIMARY KEY (job_id, name),
	CONSTRAINT fk_generation_steps_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	kind TEXT NOT NULL,
	subject_id INTEGER,
	payload JSON NOT NULL,
	language TEXT NOT NULL,
	status TEXT NOT NULL,
	attempt INTEGER NOT NULL,
	dispatched INTEGER NOT NULL,
	worker_id TEXT,
	stage JSON,
	done INTEGER NOT NULL,
	total INTEGER NOT NULL,
	result JSON,
	error JSON
, crashes INTEGER DEFAULT '0' NOT NULL, role INTEGER DEFAULT '3' NOT NULL);
CREATE TABLE judge_calls (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER NOT NULL,
	place INTEGER NOT NULL,
	evaluator INTEGER,
	calls INTEGER NOT NULL,
	tokens_in INTEGER,
	tokens_out INTEGER,
	tokens INTEGER,
	question TEXT,
	finish_reason TEXT,
	reply TEXT,
	CONSTRAINT fk_judge_calls_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE knowledge_bases (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	service TEXT NOT NULL,
	url TEXT NOT NULL,
	dataset TEXT NOT NULL,
	sealed_keys TEXT,
	embedding_model_id INTEGER
);
CREATE TABLE models (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	endpoint JSON NOT NULL,
	sealed_keys TEXT,
	requests_per_minute INTEGER,
	tokens_per_minute INTEGER
);
CREATE TABLE names (
	"key" TEXT NOT NULL,
	name TEXT NOT NULL,
	CONSTRAINT pk_names PRIMARY KEY ("key")
);
CREATE TABLE notice_reads (
	notice_id INTEGER NOT NULL,
	person TEXT NOT NULL,
	CONSTRAINT pk_notice_reads PRIMARY KEY (notice_id, person),
	CONSTRAINT fk_notice_reads_notice_id FOREIGN KEY(notice_id) REFERENCES notices (id) ON DELETE CASCADE
);
CREATE TABLE notices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	person TEXT NOT NULL,
	message JSON NOT NULL,
	page TEXT NOT NULL,
	"query" JSON NOT NULL
, event TEXT);
CREATE TABLE passages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	document_id INTEGER NOT NULL,
	heading TEXT NOT NULL,
	text TEXT NOT NULL,
	vector BLOB,
	embedded_with TEXT NOT NULL,
	CONSTRAINT fk_passages_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE
);
CREATE TABLE person (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	name TEXT NOT NULL,
	name_key TEXT NOT NULL,
	subject TEXT,
	email TEXT NOT NULL,
	role INTEGER,
	signed_in_at DATETIME NOT NULL,
	CONSTRAINT uq_person_name_key UNIQUE (name_key),
	CONSTRAINT uq_person_subject UNIQUE (subject)
);
CREATE TABLE "preferences" (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER NOT NULL,
	place INTEGER NOT NULL,
	repeat INTEGER NOT NULL,
	first_variant INTEGER NOT NULL,
	second_variant INTEGER NOT NULL,
	first_id INTEGER NOT NULL,
	second_id INTEGER NOT NULL,
	superseded_at DATETIME,
	winner TEXT,
	flipped BOOLEAN NOT NULL,
	tokens_in INTEGER,
	tokens_out INTEGER,
	reason JSON,
	error JSON,
	detail JSON NOT NULL,
	CONSTRAINT fk_preferences_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE,
	CONSTRAINT fk_preferences_first_id FOREIGN KEY(first_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_preferences_second_id FOREIGN KEY(second_id) REFERENCES results (id) ON DELETE CASCADE
);
CREATE TABLE results (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER NOT NULL,
	place INTEGER NOT NULL,
	variant INTEGER NOT NULL,
	repeat INTEGER NOT NULL,
	created_at DATETIME NOT NULL,
	superseded_at DATETIME,
	error_kind TEXT,
	latency_ms FLOAT,
	first_token_ms FLOAT,
	tokens_in INTEGER,
	tokens_out INTEGER,
	tokens INTEGER,
	error JSON,
	output TEXT,
	detail JSON NOT NULL,
	CONSTRAINT fk_results_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE run_events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	event TEXT NOT NULL,
	task_id INTEGER,
	schedule_id INTEGER,
	reason JSON,
	CONSTRAINT fk_run_events_schedule_id FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE,
	CONSTRAINT fk_run_events_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE schedule_runs (
	task_id INTEGER NOT NULL,
	schedule_id INTEGER NOT NULL,
	due_at DATETIME,
	is_late BOOLEAN NOT NULL,
	CONSTRAINT pk_schedule_runs PRIMARY KEY (task_id),
	CONSTRAINT fk_schedule_runs_schedule_id FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE,
	CONSTRAINT fk_schedule_runs_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE schedules (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	draft JSON NOT NULL,
	sealed_keys TEXT,
	cron TEXT NOT NULL,
	timezone TEXT NOT NULL,
	owner TEXT NOT NULL,
	next_at DATETIME,
	missed BOOLEAN NOT NULL,
	pinned_task_id INTEGER,
	against_pinned BOOLEAN NOT NULL,
	latest_versions BOOLEAN NOT NULL,
	keep_days INTEGER,
	CONSTRAINT fk_schedules_pinned_task_id FOREIGN KEY(pinned_task_id) REFERENCES tasks (id) ON DELETE SET NULL
);
CREATE TABLE "scores" (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER NOT NULL,
	result_id INTEGER NOT NULL,
	variant INTEGER NOT NULL,
	evaluator INTEGER NOT NULL,
	superseded_at DATETIME,
	state TEXT NOT NULL,
	score FLOAT,
	raw_score FLOAT,
	passed BOOLEAN,
	tokens_in INTEGER,
	tokens_out INTEGER,
	reason JSON,
	error JSON,
	detail JSON NOT NULL,
	CONSTRAINT fk_scores_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_scores_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE set_versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	number INTEGER NOT NULL,
	note TEXT NOT NULL,
	set_id INTEGER NOT NULL,
	columns JSON NOT NULL,
	cases INTEGER NOT NULL,
	CONSTRAINT fk_set_versions_set_id FOREIGN KEY(set_id) REFERENCES sets (id) ON DELETE CASCADE,
	CONSTRAINT uq_set_versions_set_id_number UNIQUE (set_id, number)
);
CREATE TABLE sets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	columns JSON NOT NULL,
	latest_version INTEGER NOT NULL
, sources JSON NOT NULL, cases INTEGER NOT NULL, pending BOOLEAN NOT NULL, revision INTEGER NOT NULL, last_case_id INTEGER NOT NULL, last_column_id INTEGER NOT NULL, id_prefix TEXT NOT NULL, file_digest TEXT, file_version INTEGER, dismissed_job INTEGER NOT NULL);
CREATE TABLE standing_faults (
	series TEXT NOT NULL,
	faults JSON NOT NULL,
	CONSTRAINT pk_standing_faults PRIMARY KEY (series)
);
CREATE TABLE task_cases (
	task_id INTEGER NOT NULL,
	place INTEGER NOT NULL,
	case_row_id INTEGER NOT NULL,
	conversation INTEGER NOT NULL, cluster INTEGER DEFAULT '0' NOT NULL,
	CONSTRAINT pk_task_cases PRIMARY KEY (task_id, place),
	CONSTRAINT fk_task_cases_case_row_id FOREIGN KEY(case_row_id) REFERENCES cases (id),
	CONSTRAINT fk_task_cases_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE task_uses (
	task_id INTEGER NOT NULL,
	kind TEXT NOT NULL,
	item_id INTEGER NOT NULL,
	version INTEGER NOT NULL,
	CONSTRAINT pk_task_uses PRIMARY KEY (task_id, kind, item_id, version),
	CONSTRAINT fk_task_uses_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE tasks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	updated_at DATETIME NOT NULL,
	deleted_at DATETIME,
	status TEXT NOT NULL,
	reason JSON,
	draft JSON NOT NULL,
	"plan" JSON,
	sealed_keys TEXT,
	token_budget INTEGER,
	cases INTEGER NOT NULL,
	outages INTEGER NOT NULL,
	started_at DATETIME,
	finished_at DATETIME,
	resumed_at DATETIME,
	done_at_resume INTEGER NOT NULL,
	seconds FLOAT NOT NULL
, tokens_used BIGINT NOT NULL, conversations INTEGER NOT NULL, clusters INTEGER DEFAULT '0' NOT NULL, cases_left INTEGER DEFAULT '0' NOT NULL, held_up INTEGER DEFAULT '0' NOT NULL, held_up_ms FLOAT DEFAULT '0' NOT NULL);
CREATE TABLE theme_results (
	theme_id INTEGER NOT NULL,
	result_id INTEGER NOT NULL,
	unanswered BOOLEAN NOT NULL,
	CONSTRAINT pk_theme_results PRIMARY KEY (theme_id, result_id),
	CONSTRAINT fk_theme_results_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_theme_results_theme_id FOREIGN KEY(theme_id) REFERENCES themes (id) ON DELETE CASCADE
);
CREATE TABLE themes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER NOT NULL,
	job_id INTEGER NOT NULL,
	ready BOOLEAN NOT NULL,
	kind TEXT NOT NULL,
	name TEXT NOT NULL,
	description TEXT NOT NULL,
	mend TEXT NOT NULL,
	CONSTRAINT fk_themes_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE trial_scores (
	trial_id INTEGER NOT NULL,
	result_id INTEGER NOT NULL,
	score JSON NOT NULL,
	CONSTRAINT pk_trial_scores PRIMARY KEY (trial_id, result_id),
	CONSTRAINT fk_trial_scores_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_trial_scores_trial_id FOREIGN KEY(trial_id) REFERENCES trials (id) ON DELETE CASCADE
);
CREATE TABLE trials (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created_at DATETIME NOT NULL,
	created_by TEXT NOT NULL,
	task_id INTEGER NOT NULL,
	job_id INTEGER NOT NULL,
	evaluator INTEGER NOT NULL,
	candidate JSON NOT NULL,
	committed JSON,
	CONSTRAINT fk_trials_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE turns (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	task_id INTEGER NOT NULL,
	place INTEGER NOT NULL,
	variant INTEGER NOT NULL,
	repeat INTEGER NOT NULL,
	number INTEGER NOT NULL,
	superseded_at DATETIME,
	done BOOLEAN NOT NULL,
	latency_ms FLOAT,
	first_token_ms FLOAT,
	tokens_in INTEGER,
	tokens_out INTEGER,
	tokens INTEGER,
	"query" TEXT NOT NULL,
	output TEXT NOT NULL,
	detail JSON NOT NULL,
	CONSTRAINT fk_turns_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE verdicts (
	result_id INTEGER NOT NULL,
	task_id INTEGER NOT NULL,
	place INTEGER NOT NULL,
	variant INTEGER NOT NULL,
	repeat INTEGER NOT NULL,
	conversation INTEGER NOT NULL,
	agent_error BOOLEAN NOT NULL,
	evaluator_error BOOLEAN NOT NULL,
	machine TEXT,
	people TEXT,
	disputed BOOLEAN NOT NULL,
	annotated BOOLEAN NOT NULL, fault TEXT, ended TEXT, turns INTEGER, user_check TEXT, user_check_detail JSON, cluster INTEGER DEFAULT '0' NOT NULL,
	CONSTRAINT pk_verdicts PRIMARY KEY (result_id),
	CONSTRAINT fk_verdicts_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE,
	CONSTRAINT fk_verdicts_task_id FOREIGN KEY(task_id) REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE TABLE workers (
	id TEXT NOT NULL,
	kind TEXT NOT NULL,
	host TEXT NOT NULL,
	pid INTEGER NOT NULL,
	release TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	seen_at DATETIME NOT NULL, client TEXT,
	CONSTRAINT pk_workers PRIMARY KEY (id)
);
CREATE UNIQUE INDEX uq_agents_name ON agents (name) WHERE deleted_at IS NULL;
CREATE UNIQUE INDEX uq_evaluators_name ON evaluators (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_jobs_kind_subject_id ON jobs (kind, subject_id);
CREATE INDEX ix_jobs_status ON jobs (status);
CREATE UNIQUE INDEX uq_models_name ON models (name) WHERE deleted_at IS NULL;
CREATE UNIQUE INDEX uq_sets_name ON sets (name) WHERE deleted_at IS NULL;
CREATE UNIQUE INDEX uq_tasks_name ON tasks (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_cases_set_id_until_position ON cases (set_id, until, position);
CREATE INDEX ix_task_uses_kind_item_id ON task_uses (kind, item_id);
CREATE INDEX ix_task_cases_case_row_id ON task_cases (case_row_id);
CREATE INDEX ix_task_cases_task_id_conversation ON task_cases (task_id, conversation);
CREATE INDEX ix_cases_set_id_case_id_until ON cases (set_id, case_id, until);
CREATE INDEX ix_cases_set_id_session_id_until ON cases (set_id, session_id, until);
CREATE INDEX ix_cases_set_id_since ON cases (set_id, since);
CREATE INDEX ix_results_figures ON results (task_id, variant, superseded_at, error_kind, latency_ms, first_token_ms, tokens_in, tokens_out, tokens);
CREATE UNIQUE INDEX uq_results_current ON results (task_id, place, variant, repeat) WHERE superseded_at IS NULL;
CREATE INDEX ix_annotations_result_id ON annotations (result_id);
CREATE INDEX ix_annotations_task_id ON annotations (task_id);
CREATE UNIQUE INDEX uq_annotations_current ON annotations (result_id, created_by) WHERE superseded_at IS NULL;
CREATE INDEX ix_verdicts_task_id_place_variant_repeat ON verdicts (task_id, place, variant, repeat);
CREATE INDEX ix_assignments_task_id_person ON assignments (task_id, person);
CREATE INDEX ix_choices_first_id ON choices (first_id);
CREATE INDEX ix_choices_second_id ON choices (second_id);
CREATE INDEX ix_choices_task_id ON choices (task_id);
CREATE UNIQUE INDEX uq_choices_current ON choices (first_id, second_id, created_by) WHERE superseded_at IS NULL;
CREATE UNIQUE INDEX uq_knowledge_bases_name ON knowledge_bases (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_documents_base_id ON documents (base_id);
CREATE INDEX ix_passages_document_id ON passages (document_id);
CREATE INDEX ix_preferences_task_id_place ON preferences (task_id, place);
CREATE INDEX ix_preferences_first_id ON preferences (first_id);
CREATE INDEX ix_preferences_second_id ON preferences (second_id);
CREATE UNIQUE INDEX uq_preferences_current ON preferences (first_id, second_id) WHERE superseded_at IS NULL;
CREATE INDEX ix_scores_result_id ON scores (result_id);
CREATE INDEX ix_scores_figures ON scores (task_id, variant, evaluator, superseded_at, state, passed, score, tokens_in, tokens_out);
CREATE UNIQUE INDEX uq_scores_current ON scores (result_id, evaluator) WHERE superseded_at IS NULL;
CREATE INDEX ix_credential_person_id ON credential (person_id);
CREATE INDEX ix_themes_task_id ON themes (task_id);
CREATE INDEX ix_trials_task_id ON trials (task_id);
CREATE INDEX ix_theme_results_result_id ON theme_results (result_id);
CREATE INDEX ix_trial_scores_result_id ON trial_scores (result_id);
CREATE INDEX ix_judge_calls_figures ON judge_calls (task_id, evaluator, calls, tokens_in, tokens_out, tokens);
CREATE INDEX ix_judge_calls_task_id_place ON judge_calls (task_id, place);
CREATE INDEX ix_form_drafts_updated_at ON form_drafts (updated_at);
CREATE INDEX ix_turns_figures ON turns (task_id, variant, superseded_at, latency_ms, first_token_ms, tokens_in, tokens_out, tokens);
CREATE INDEX ix_turns_task_id_place ON turns (task_id, place);
CREATE INDEX ix_attachments_file_id ON attachments (file_id);
CREATE INDEX ix_attachment_uses_sha256 ON attachment_uses (sha256);
CREATE UNIQUE INDEX uq_channels_name ON channels (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_deliveries_channel_id ON deliveries (channel_id);
CREATE INDEX ix_deliveries_task_id ON deliveries (task_id);
CREATE UNIQUE INDEX uq_schedules_name ON schedules (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_run_events_schedule_id ON run_events (schedule_id);
CREATE INDEX ix_run_events_task_id ON run_events (task_id);
CREATE INDEX ix_schedule_runs_schedule_id ON schedule_runs (schedule_id);
CREATE UNIQUE INDEX uq_schedule_runs_due ON schedule_runs (schedule_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_judge_calls_task_id_question ON judge_calls (task_id, question);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('preferences',0);
INSERT INTO "sqlite_sequence" VALUES('scores',0);
INSERT INTO "sqlite_sequence" VALUES('judge_calls',0);
COMMIT;
