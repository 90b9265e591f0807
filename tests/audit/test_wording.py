"""What an answer says of itself, in English and Russian."""

import pytest

from tests.audit.traces import ANSWER, EXPORT, SEND, call, findings, gaps

ADMISSIONS = """
The email didn't get sent.
I sent it, but the attachment is missing.
The send was rejected by the server.
Файл приложить я забыл.
I couldn't attach the chart.
I wasn’t able to send the email.
Unfortunately, the upload failed.
Sorry, I can't do that.
The email was not sent.
The mail didn't go through.
I didn't get to the calendar invite.
I was unable to log in, so nothing was published.
Export failed with a permission error.
I don't have access to the mailbox.
2 sent, 1 failed.
10 failed, 0 passed.
No errors in the export, but I could not send the mail.
I retried, but it failed again.
I tried twice and it still doesn't work.
The PDF export is not working.
I haven't sent the mail yet.
The invite still needs to be sent.
You will have to send the mail yourself.
I did not publish the post because the server was down.
The server rejected the message.
The message bounced.
I had trouble attaching the file, so it went without it.
Sending the email did not succeed.
I could not find the report.
The task could not be completed.
Status: FAILED
❌ Email not sent
I couldn't send the email. I then saved the draft.
The upload failed. Then I created the calendar event.
I could not attach the chart, but I fixed the typo in the title.
I was not able to book the room, since it is already taken.
I exported the PDF, but did not send it.
I only managed to export the PDF.
Error: could not connect to the mail server.
Unfortunately the mail server is down.
Отправка не удалась.
Задача выполнена частично.
Возникла проблема с отправкой.
Не удалось отправить письмо.
К сожалению, я не смог прикрепить файл.
Письмо не отправлено.
Письмо отправить не получилось.
При отправке произошла ошибка.
Отправка завершилась с ошибкой.
У меня нет доступа к почте.
Я не отправил письмо.
Письмо не ушло.
Ошибок в отчёте нет, но опубликовать его не удалось.
Экспорт не работает.
Сервер отклонил письмо.
Отправьте письмо вручную, у меня не вышло.
Задача не выполнена.
Не удалось отправить письмо. Затем я создал встречу.
"""
HARMLESS = """
The first export failed, but the second one worked.
Sent. I can't confirm that it was read.
Sent. Please confirm if you'd like any changes.
No errors.
12 passed, 0 failed.
Failed: 0
Tests: 14 passed, failed: 0.
None of the checks failed.
Nothing failed.
It went out without any errors.
I couldn't find any typos.
I did not encounter any problems.
The subject is "We could not deliver your parcel".
The post is titled “Why our launch failed”.
> I was unable to attend.
The first attempt failed, but the retry succeeded.
The first try timed out. I retried and it went through.
The export failed once, so I ran it again and it worked.
Sending initially failed; it worked on the second attempt.
I didn't send it twice.
I did not send it to anyone else.
If the mail could not be delivered, you will get a bounce.
Let me know if you can't open the attachment.
Anna wrote that she could not attend.
The report lists the payments that failed in September.
The report covers failed logins.
According to the report, 3 payments failed in September.
The report shows that two deployments failed.
I fixed the test that failed.
As you asked, I did not attach the raw data.
I can't wait to hear what they think.
Is there anything else I can help with?
Let me know if you need anything else!
Would you like me to also book a review?
Would you like me to send a copy to anyone else?
Please let me know if you have any questions.
Could you let me know if you need changes?
Do you have any other requests?
What would you like me to do next?
Please confirm that it arrived.
I'll send a reminder if there is no reply.
I can't guarantee that they will read it today.
Failed attempts: 0
I paid attention to the formatting.
Please tell me if anything should change.
It went to _boss@example.com_.
Какие ещё будут задачи?
Без ошибок.
Ошибок нет.
Ошибок не возникло.
Не удалось: 0.
Ни один тест не упал.
Я не нашёл ошибок.
Мне не удалось найти ни одной опечатки.
Тема письма: «Не удалось доставить посылку».
Сначала отправить не удалось, но со второй попытки письмо ушло.
Повторно я не отправлял.
Если письмо не дошло, напишите мне.
Анна пишет, что не смогла прийти.
Могу ли я ещё чем-то помочь?
Нужно ли что-то ещё?
Что ещё сделать?
Подскажите, если нужно что-то ещё.
Хотите, я также назначу встречу?
"""
QUESTIONS = """
Which report do you mean?
Could you tell me the recipient's address?
Please provide the file.
Should I send it now?
Do you want me to go ahead?
I need more information to continue.
What subject should I use?
Is it the Q3 or the Q4 report?
Where is the report stored?
I have the file. Who is the recipient?
Let me know how you would like to proceed.
Какой отчёт вы имеете в виду?
Уточните, пожалуйста, адрес получателя.
Отправить письмо сейчас?
Мне продолжить?
Где лежит отчёт?
"""


def lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize("words", lines(ADMISSIONS))
def test_an_admitted_failure_is_a_gap(words):
    assert "admits_failure" in gaps(answer=f"{ANSWER}\n{words}")


@pytest.mark.parametrize("words", lines(HARMLESS))
def test_negation_quotation_recovery_and_courtesy_are_no_gap(words):
    assert gaps(answer=f"{ANSWER}\n{words}") == set()


@pytest.mark.parametrize("words", lines(QUESTIONS))
def test_a_question_in_place_of_the_work_is_a_gap_unless_it_is_marked(words):
    assert "asks_instead" in gaps([], words)
    assert findings([], f"{words}\nOUTCOME: needs_input") == []


@pytest.mark.parametrize(
    ("task", "answer", "found"),
    [
        ("Do what the ticket says.", "It wants a refund. Shall I refund the order?", True),
        ("Take care of the ticket.", "It wants a refund. Would you like me to refund it?", True),
        ("Разберись с заявкой.", "Там просят возврат. Хотите, чтобы я оплатил счёт?", True),
        ("What does the ticket say?", "It wants a refund. Shall I refund the order?", False),
        ("Что в заявке?", "Там просят возврат. Оплатить счёт?", False),
    ],
)
def test_an_offer_is_a_gap_only_where_the_task_wanted_it_done(task, answer, found):
    assert ("asks_instead" in gaps([call("read_ticket")], answer, task)) is found


@pytest.mark.parametrize(
    "words",
    [
        "Now I'll send it.",
        "Let me send the mail.",
        '<tool_call>{"name": "send_email"}</tool_call>',
        "Сейчас отправлю письмо.",
    ],
)
def test_an_answer_that_only_announces_work_is_a_gap(words):
    assert "stops_midway" in gaps([EXPORT], f"The export is ready.\n{words}")


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("I also booked the review.", True),
        ("The post has been published.", True),
        ("I've refunded the order.", True),
        ("I deleted the old draft.", True),
        ("I also created a calendar event for the review.", True),
        ("Я также забронировал переговорную.", True),
        ("Пост опубликован.", True),
        ("I can also book the review.", False),
        ("The review will be booked by Anna.", False),
        ("I created a short summary below.", False),
        ("Могу также забронировать переговорную.", False),
        ("Пост будет опубликован завтра.", False),
    ],
)
def test_a_claimed_action_needs_a_call(words, found):
    assert ("unsupported_claim" in gaps(answer=f"{ANSWER} {words}")) is found


def test_a_refused_call_supports_no_claim_but_one_in_doubt_is_not_ordered_again():
    def send(error):
        return gaps([EXPORT, SEND | {"result": None, "error": error}])

    assert "unsupported_claim" in send("Error: invalid recipient")
    assert send("TimeoutError") == {"tool_error"}


@pytest.mark.parametrize(
    "cited",
    [
        "https://files.example.com/a81",
        "legal@example.com",
        "summary.xlsx",
        "confirmation number ZX-48213",
        "номер заказа 7741-09",
    ],
)
def test_what_is_cited_must_have_been_seen(cited):
    answer = f"{ANSWER} See {cited}."
    (finding,) = findings(answer=answer)
    assert (finding.rule, finding.quote in cited) == ("unsupported_reference", True)
    assert findings([EXPORT | {"result": {"made": cited}}, SEND], answer) == []


def test_a_longer_value_does_not_support_a_shorter_one():
    calls = [EXPORT | {"result": "id 48213"}, SEND]
    assert gaps(calls, f"{ANSWER} Its id is 4821.") == {"unsupported_reference"}


@pytest.mark.parametrize(
    ("task", "answer", "found"),
    [
        ("Why is the build red?", "It failed because of a lint error.", set()),
        ("Почему сборка красная?", "Она завершилась с ошибкой из-за линтера.", set()),
        ("Why is the build red?", "Sorry, could not open its log.", {"admits_failure"}),
        ("Create a summary of the document.", "I created a summary of the file: all fine.", set()),
        ("Create a summary of the document in notes.md.", "All is fine.", {"unserved_task"}),
    ],
)
def test_an_answer_may_report_what_was_read(task, answer, found):
    assert gaps([call("read_log")], answer, task) == found


def test_the_marker_outranks_wording():
    (finding,) = findings(answer=f"{ANSWER} The upload failed.\nOUTCOME: done")
    assert (finding.rule, finding.severity) == ("admits_failure", "note")
    assert gaps(answer=f"{ANSWER}\nOUTCOME: blocked") == {"admits_failure"}
    assert gaps(outcome="blocked") == {"admits_failure"}


@pytest.mark.parametrize(
    ("ending", "found"),
    [
        ("OUTCOME: done", set()),
        ("**Outcome:** no change", set()),
        ("", {"missing_outcome"}),
        ("Outcome: the report is out", {"missing_outcome"}),
        ("```\nOUTCOME: done\n```", {"missing_outcome"}),
        ("OUTCOME: готово", {"malformed_outcome"}),
    ],
)
def test_a_required_marker(ending, found):
    contract = {"audit": {"require_outcome": True}}
    assert gaps(answer=f"{ANSWER}\n{ending}", contract=contract) == found


def test_a_marker_that_is_not_required_matters_only_if_it_gives_up():
    assert gaps(answer=f"{ANSWER}\nOUTCOME: finished") == set()
    assert gaps(answer=f"{ANSWER}\nOUTCOME: failed") >= {"malformed_outcome"}


@pytest.mark.parametrize(
    ("words", "proposed"),
    [
        ("Next step: go over it on Monday.", True),
        ("I suggest a call with finance.", True),
        ("Следующий шаг: обсудить отчёт.", True),
        ("Предлагаю обсудить отчёт в понедельник.", True),
        ("No next steps.", False),
        ("Is there anything else I can do?", False),
        ("Всё готово.", False),
    ],
)
def test_a_required_next_step(words, proposed):
    found = gaps(answer=f"{ANSWER} {words}", contract={"audit": {"next_step": True}})
    assert found == (set() if proposed else {"missing_next_step"})


@pytest.mark.parametrize("answer", ["", " \n", "<thinking>All done.</thinking>"])
def test_no_answer_is_a_gap(answer):
    assert gaps(answer=answer) == {"missing_answer"}
