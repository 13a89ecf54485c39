def ok(reply):
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def refusal(reply):
    return reply.status_code, reply.json()["error"]["code"]


def column(rows, key):
    """One key of each item of a list, or of a page."""
    return [row[key] for row in (rows["items"] if isinstance(rows, dict) else rows)]
