"""Succeeded, refused or unsettled: `refused` licenses a second try, so it must be sure."""

import pytest

from donegate.audit import read_trace

RESULTS = {
    "succeeded": [
        "queued",
        "",
        "No errors found.",
        "Errors: 0",
        "0 failed, 12 passed",
        "Error handling guide saved",
        "Sent. Subject: Error: disk full",
        "Timeout set to 30",
        "No results found",
        "Ошибок нет",
        "Письмо отправлено",
        {"ok": True, "error": None},
        {"id": 7, "errors": []},
        {"status": 200},
        '{"error": "", "id": 7}',
        {"exit_code": 0, "stderr": "warning"},
        [],
    ],
    "refused": [
        "Error: user not found",
        "Error: invalid recipient",
        "ValidationError: `to` is required",
        "PermissionError: denied",
        "403 Forbidden",
        "HTTP 429 Too Many Requests",
        "550 5.1.1 No such user",
        "Ошибка: получатель не найден",
        "Доступ запрещён",
        "Recipient not found",
        "Email not sent: invalid address",
        "Missing required argument: to",
        "Unknown tool: send_mail",
        {"error": {"code": 404, "message": "Not found"}},
        {"status_code": 400},
        "Error: invalid recipient, so nothing went out",
        {"status": 401, "body": "sign in"},
        '{"success": false, "message": "invalid date"}',
        "{'error': 'permission denied'}",
        {"isError": True, "content": [{"type": "text", "text": "No such folder"}]},
    ],
    "unsettled": [
        "Error: something odd",
        "TimeoutError",
        "Request timed out after 30 s",
        "ConnectionResetError: [Errno 104]",
        "ECONNRESET",
        "socket hang up",
        "502 Bad Gateway",
        "HTTP 500",
        "Error 504: upstream not found",
        "Error: sent, but the Sent folder was not found",
        "Error: invalid response from the server",
        "Error: invalid JSON",
        "Error: delivered to 2 of 3; one recipient was invalid",
        "Error: message queued; attachment not found",
        "Error: 409 already exists",
        "Error: message sent successfully but label not found",
        "Error: payment succeeded but invoice not found",
        "Error: email delivered, log write permission denied",
        "Ошибка: письмо отправлено, но папка не найдена",
        "Status: 500",
        "Failed to send the mail",
        "Sending failed.",
        "The message could not be sent.",
        "Sorry, something went wrong.",
        "Traceback (most recent call last):\n  ...\nKeyError: 'id'",
        "Не удалось отправить письмо",
        "Письмо не отправлено",
        "Превышено время ожидания",
        "Ошибка соединения",
        {"ok": False},
        {"status": "failed"},
        {"status_code": 503},
        {"errors": [{"message": "boom"}]},
        {"result": {"error": "boom"}},
        [{"error": "boom"}],
        '"Error: boom"',
        {"exit_code": 1},
    ],
}


def status(result, tool="send_email"):
    return read_trace({"calls": [{"tool": tool, "args": {}, "result": result}]}).calls[0].status


@pytest.mark.parametrize(
    ("result", "expected"), [(r, s) for s, results in RESULTS.items() for r in results], ids=str
)
def test_an_error_that_arrives_as_an_ordinary_result(result, expected):
    assert status(result) == expected


def test_no_result_is_unsettled():
    assert status(None) == "unsettled"


def test_a_lookup_of_something_that_failed_has_itself_succeeded():
    job = {"id": 7, "status": "failed", "error": "out of memory"}
    assert (status(job, "get_job"), status(job, "create_job")) == ("succeeded", "unsettled")
