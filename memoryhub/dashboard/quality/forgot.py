"""What was forgotten: the step that failed, its remedy, and the way to developers."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.conversations.sessions import find_message
from memoryhub.core.errors import Conflict, Invalid, NotFound, TooLarge
from memoryhub.core.warnings import collected
from memoryhub.dashboard.shared.dialogs import notify
from memoryhub.dashboard.shared.screen import PageRequest, action, link, screen
from memoryhub.workbench.forgot import cases, handing_over, remedies
from memoryhub.workbench.forgot.cases import Case
from memoryhub.workbench.forgot.causes import Cause, Stage
from memoryhub.workbench.forgot.matching import Confidence
from memoryhub.workbench.forgot.remedies import Action
from memoryhub.workbench.forgot.tracing import Trace

STEP_TITLES = {
    Stage.SAID: "Did they say it?",
    Stage.REMEMBERED: "Was it remembered?",
    Stage.KEPT: "Was it still in use?",
    Stage.GIVEN: "Was the agent given it?",
    Stage.USED: "Did the reply use it?",
}
# For each remedy: its button, what it will do, and what it has done.
WORDING = {
    Action.ADD: ("Remember this", "Adds this to their memories.", "Remembered."),
    Action.CORRECT: (
        "Correct the memory",
        "The old text stays in the memory's history.",
        "Corrected. The next reply uses the new text.",
    ),
    Action.RETIRE: (
        "Mark as no longer true",
        "Agents stop using it. Nothing is deleted.",
        "It is marked as no longer true.",
    ),
    Action.RESTORE: ("Restore it", "Agents use it again.", "Restored."),
    Action.UNMUTE: (
        "Unmute it",
        "It goes back to how it was before it was muted.",
        "Unmuted.",
    ),
    Action.ACCEPT: ("Accept it", "Agents start using it.", "Accepted."),
    Action.RENEW: (
        "It still holds",
        "Takes its end date away, so that agents treat it as current.",
        "It no longer has an end date.",
    ),
    Action.ALLOW: (
        "Let agents read it",
        "Agents may then read it as well as change it.",
        "Agents may read it now.",
    ),
    Action.PIN: (
        "Pin to profile",
        "Agents are then given it for every reply, whatever is asked.",
        "Pinned to the profile.",
    ),
}


class Choice(forms.Form):
    """What staff say is meant. It lives in the address."""

    meant = forms.CharField(required=False, max_length=100)
    words = forms.CharField(required=False, max_length=400)


@dataclass(frozen=True)
class StepShown:
    name: str
    title: str
    # "yes", "no", "unknown", or "skipped" if the fact never took this step.
    state: str
    is_cause: bool


def _state(stage: Stage, trace: Trace) -> str:
    statement = trace.statement
    if stage == trace.cause.stage:
        return "unknown" if trace.cause == Cause.NO_RECORD else "no"
    if stage > trace.cause.stage or statement is None:
        return "skipped"
    if stage == Stage.SAID:
        return "yes" if statement.saying else "skipped"
    return "skipped" if trace.unlearned else "yes"


def _steps(trace: Trace) -> list[StepShown]:
    return [
        StepShown(
            stage.name.lower(), title, _state(stage, trace), stage == trace.cause.stage
        )
        for stage, title in STEP_TITLES.items()
    ]


def _choice(request: PageRequest) -> dict[str, str]:
    form = Choice(request.GET)
    if not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Invalid(f"{name} is not valid. {problems[0]}")
    return form.cleaned_data


def _case(request: PageRequest, ref: str) -> Case:
    message = find_message(request.actor, ref)
    return cases.examine(request.actor, message, **_choice(request))


def _page(request: PageRequest, case: Case, **entered: Any) -> HttpResponse:
    complaint = case.complaint
    audit.record(
        request.actor,
        "complaint.view",
        complaint.message.public_id,
        user=complaint.user,
        shown=[one.match.statement.user for one in case.candidates],
    )
    shown: dict[str, Any] = {
        "case": case,
        "complaint": complaint,
        "session": complaint.message.session,
        "trace": case.trace,
        "words": _choice(request)["words"],
        "is_chosen": bool(_choice(request)["meant"]),
        "is_likely": case.confidence == Confidence.LIKELY,
    }
    if case.trace:
        outlook = remedies.outlook_of(case)
        shown |= {
            "steps": _steps(case.trace),
            "statement": case.trace.statement,
            "outlook": outlook,
            "can_hand_over": handing_over.can_hand_over(case),
            "scenario": handing_over.handed_over(case),
        }
        if outlook.remedy:
            shown["button"], shown["effect"], _ = WORDING[outlook.remedy.action]
            shown["text"] = outlook.remedy.text
        if case.trace.cause == Cause.IGNORED:
            shown["mention"] = handing_over.key_word(case)
    shown |= {"warnings": collected(), **entered}
    return render(request, "quality/forgot/page.html", shown)


@screen(Permission.READ)
def forgot(request: PageRequest, ref: str) -> HttpResponse:
    message = find_message(request.actor, ref)
    choice = _choice(request)
    try:
        case = cases.examine(request.actor, message, **choice)
    except NotFound as gone:
        messages.warning(request, gone.message)
        return redirect(link(request, "forgot", ref, words=choice["words"]))
    return _page(request, case)


def _back(request: PageRequest, ref: str) -> HttpResponse:
    return redirect(link(request, "forgot", ref, **_choice(request)))


def _is_as_shown(request: PageRequest, case: Case) -> bool:
    """A colleague's change, or a deletion, may have moved the diagnosis meanwhile."""
    if request.POST.get("about") == case.meant:
        return True
    messages.warning(request, remedies.CHANGED)
    return False


@action(Permission.WRITE)
def mend(request: PageRequest, ref: str) -> HttpResponse:
    case = _case(request, ref)
    text = request.POST.get("text", "").strip()
    if not _is_as_shown(request, case):
        return _back(request, ref)
    try:
        done = remedies.mend(
            request.actor, case, mark=request.POST.get("mark", ""), text=text
        )
    except (Invalid, TooLarge) as refusal:
        return _page(request, case, text=text, text_error=refusal.message)
    except Conflict as refusal:
        messages.warning(request, refusal.message)
    else:
        notify(request, WORDING[done.action][2])
    return _back(request, ref)


@action(Permission.REVIEW)
def hand_over(request: PageRequest, ref: str) -> HttpResponse:
    case = _case(request, ref)
    mention = request.POST.get("mention", "")
    if not _is_as_shown(request, case):
        return _back(request, ref)
    try:
        handing_over.hand_over(request.actor, case, mention=mention)
    except (Invalid, TooLarge) as refusal:
        return _page(request, case, mention=mention, scenario_error=refusal.message)
    except Conflict as refusal:
        messages.warning(request, refusal.message)
    else:
        notify(request, "Handed over. Developers will find it under Scenarios.")
    return _back(request, ref)
