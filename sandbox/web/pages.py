"""The pages. Their forms call the same tools that an agent would."""

from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from donegate.sandbox.apps.printing import MARKDOWN, chart
from donegate.sandbox.errors import ToolError, ToolRefused
from donegate.sandbox.faults import FAULTS
from donegate.sandbox.office import Office

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1] / "templates"), autoescape=True
)
_TEMPLATES.filters["markdown"] = lambda text: Markup(MARKDOWN.render(text))
_TEMPLATES.filters["when"] = lambda text, form: datetime.fromisoformat(text).strftime(form)

_LISTS = ("tags", "attendees", "attachments")
_FORMS = {
    "publish_post": ("/editor", "Post published"),
    "export_pdf": ("/editor", "PDF exported"),
    "send_email": ("/mail", "Message sent"),
    "create_event": ("/calendar", "Event saved"),
    "update_event": ("/calendar", "Event saved"),
    "delete_event": ("/calendar", "Event deleted"),
    "refund": ("/payments", "Refund accepted"),
    "create_contact": ("/crm", "Contact saved"),
}

Form = dict[str, list[str]]


class Pages:
    def __init__(self, office: Office) -> None:
        self._office, self._faults = office, office.world.faults

    def routes(self) -> list[Route]:
        office = self._office
        return [
            _page("/", "home", lambda _: {"tools": office.toolbox.schemas()}),
            Route("/posts", self._posts),
            Route("/posts/{slug}", self._posts),
            Route("/chart.png", lambda _: Response(chart(), media_type="image/png")),
            _page("/editor", "editor", self._editor),
            _page("/mail", "mail", self._mail),
            _page("/calendar", "calendar", self._calendar),
            _page("/payments", "payments", lambda _: {"refunds": office.payments.list_refunds()}),
            _page("/crm", "crm", lambda _: {"contacts": office.crm.list_contacts()}),
            _page("/faults", "faults", self._switches),
            _page("/ledger", "ledger", lambda _: {"entries": list(office.world.ledger)}),
            Route("/files/{path:path}", self._file),
            _form("/faults", "/faults", self._switch),
            *(_form(f"/do/{tool}", _FORMS[tool][0], self._action(tool)) for tool in _FORMS),
        ]

    def not_found(self, request: Request, error: Exception | None = None) -> Response:
        return _render(request, "problem", 404, title="Page not found")

    def _posts(self, request: Request) -> Response:
        if self._faults.down("blog"):
            return _render(request, "problem", 503, title="Service unavailable")
        posts = self._office.blog.published()
        if "slug" not in request.path_params:
            return _render(request, "posts", posts=posts)
        post = next((post for post in posts if post.slug == request.path_params["slug"]), None)
        return _render(request, "post", post=post) if post else self.not_found(request)

    def _editor(self, request: Request) -> dict[str, Any]:
        blog = self._office.blog
        return {
            "posts": blog.all(),
            "post": blog.find(request.query_params.get("slug") or "/"),
            "files": self._office.files.list_files(),
        }

    def _mail(self, request: Request) -> dict[str, Any]:
        mail, folder = self._office.mail, request.query_params.get("folder", "Sent")
        shown: dict[str, Any] = {"folder": folder, "files": self._office.files.list_files()}
        try:
            for own in ("INBOX", "Sent", "Drafts"):
                if folder == own:
                    return shown | {"messages": mail.list_emails(own)}
            return shown | {"folder": "Recipients", "messages": mail.delivered()}
        except ToolError as error:
            return shown | {"messages": [], "problem": str(error)}

    def _calendar(self, request: Request) -> dict[str, Any]:
        events, uid = self._office.calendar.list_events(), request.query_params.get("uid")
        return {"events": events, "event": next((e for e in events if e["uid"] == uid), None)}

    def _file(self, request: Request) -> Response:
        path = request.path_params["path"]
        try:
            content = self._office.files.read(path)
        except ToolError:
            return self.not_found(request)
        kind = "application/pdf" if path.endswith(".pdf") else "text/plain"
        return Response(content, media_type=kind)

    def _switches(self, request: Request) -> dict[str, Any]:
        areas = groupby(FAULTS.values(), lambda fault: fault.area)
        return {"areas": {area: list(f) for area, f in areas}, "active": self._faults.active}

    def _switch(self, form: Form) -> str:
        name, state = form.get("name", [""])[0], form.get("state", [""])[0]
        if state == "reset":
            self._office.reset()
            return "The sandbox is reset"
        try:
            if state == "off":
                self._faults.off(name)
            else:
                self._faults.on(name, None if state == "always" else 1)
        except ValueError as error:
            raise ToolRefused(str(error)) from None
        return f"{name} is {'off' if state == 'off' else 'on'}"

    def _action(self, tool: str) -> Callable[[Form], str]:
        def act(form: Form) -> str:
            args: dict[str, Any] = {k: v[0].replace("\r\n", "\n") for k, v in form.items()}
            for name in set(_LISTS) & set(form):
                parts = (part.strip() for value in form[name] for part in value.split(","))
                args[name] = [part for part in parts if part]
            self._office.toolbox.tools[tool](**args)
            return _FORMS[tool][1]

        return act


def _render(request: Request, name: str, status: int = 200, **shown: Any) -> Response:
    page = _TEMPLATES.get_template(f"{name}.html")
    return HTMLResponse(page.render(here=name, query=request.query_params, **shown), status)


def _page(path: str, name: str, shown: Callable[[Request], dict[str, Any]]) -> Route:
    return Route(path, lambda request: _render(request, name, **shown(request)))


def _form(path: str, back: str, act: Callable[[Form], str]) -> Route:
    async def endpoint(request: Request) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"), keep_blank_values=True)
        try:
            toast = f"ok={quote(await run_in_threadpool(act, form))}"
        except ToolError as error:
            toast = f"error={quote(str(error))}"
        return RedirectResponse(f"{back}?{toast}", 303)

    return Route(path, endpoint, methods=["POST"])
