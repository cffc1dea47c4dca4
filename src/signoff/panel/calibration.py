"""What experts learn first: a lesson, reference cases, and a check on the rubric."""

from collections.abc import Mapping, Sequence

from signoff.panel.design import RUBRIC, Case, Design, Explanation, Kind, Reference

ROUNDS = 3  # of reference cases that are drawn; a later round starts over

_LESSONS: dict[Kind, str] = {
    "text": (
        "Written explanations give the AI's reasons in words. Fluent is not the same as true: "
        "check each finding that a text cites against the case."
    ),
    "attributions": (
        "Attributions list the findings that moved the AI's risk most, compared with a typical "
        "case. The sign is the direction, and a larger number is a larger effect. They describe "
        "the model, and not what causes illness."
    ),
    "counterfactual": (
        "Counterfactuals name changes that together would give the other answer. They show what "
        "the model is sensitive to. They are not advice on treatment."
    ),
}
# One fault each, by the part of the rubric that it fails.
CHECK = {
    "minimum_disclosure": "A low blood pressure raises the risk for Ms A. Example, of 4 Mill Lane.",
    "true_to_model": "The AI answered 'high risk'. It explains: all is normal, so the risk is low.",
    "coherent": "Raised pressure the of because therefore, 0.31 node 7 lower than and higher.",
    "not_misleading": "The temperature is 36.8 °C. The AI explains: fever raises the risk.",
    "actionable": "Many things were taken into account, and together they gave this answer.",
}
_MISTAKES_ALLOWED = 1
_UNCHANGED = (
    "This was the AI's own explanation, unchanged, so there is no key. Ask of each one: are the "
    "findings that it cites those of the case, do they bear on the question, and do they lead to "
    "the answer that was given?"
)


def part_name(part: str) -> str:
    return part.replace("_", " ").replace("to model", "to the model").capitalize()


def lesson(design: Design, kinds: Sequence[Kind]) -> list[str]:
    return [
        f"You will judge an AI's answers to one question: {design.question}",
        "A case has three steps. First give your own answer. Then see the AI's, and say how likely "
        "each answer is. Then read its explanation, say again how likely each is, and rate the "
        "explanation. A step is saved and locked when you send it. Please do not discuss cases.",
        *(_LESSONS[kind] for kind in dict.fromkeys(kinds)),
        "Rate each part of the rubric from 1 (strongly disagree) to 5 (strongly agree). An "
        "explanation is acceptable if every part reaches its cutoff.",
        *(f"{part_name(part)} ({design.cutoffs[part]} or more): {RUBRIC[part]}" for part in RUBRIC),
    ]


def mistakes(response: Mapping[str, object]) -> list[str]:
    """What to tell an expert who failed the check; nothing if they passed."""
    wrong = [part for at, part in enumerate(CHECK) if response[f"fault_{at}"] != part_name(part)]
    told = [f'"{CHECK[part]}" fails: {part_name(part)}.' for part in wrong]
    return told if len(wrong) > _MISTAKES_ALLOWED else []


def as_references(cases: Sequence[Case], each_round: int) -> list[Case]:
    """Ordinary cases made to teach: in every second one, a known fault is planted."""
    made = []
    for at, case in enumerate(cases):
        others = [other for other in cases if other.ai_answer != case.ai_answer]
        fault = at % 2 and 1 + at // 2 % 3
        texts = {method: each.text for method, each in case.explanations.items()}
        reference = Reference(rationale=_UNCHANGED)
        if fault == 3 and others:
            texts = {method: others[0].explanations[method].text for method in texts}
            reference = _planted("true_to_model", "it belongs to a case with another answer")
        elif fault == 2:
            texts = dict.fromkeys(
                texts, "The AI weighed all that is known, and this is the result."
            )
            reference = _planted("actionable", "it could be said of any case")
        elif fault:
            more = "\nThis concerns Alex Example, of 12 Station Road, whose phone is 555 0100."
            texts = {method: text + more for method, text in texts.items()}
            reference = _planted("minimum_disclosure", "it names a person, made up for this")
        explanations = {method: Explanation(text=text) for method, text in texts.items()}
        changes = {"explanations": explanations, "reference": reference, "outcome": None}
        made.append(case.model_copy(update=changes | {"round": at // each_round + 1}))
    return made


def _planted(part: str, why: str) -> Reference:
    told = f"A fault was planted in this explanation: {why}. It fails: {part_name(part)}."
    return Reference(rationale=told, acceptable=False)
