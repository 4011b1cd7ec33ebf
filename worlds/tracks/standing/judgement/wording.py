"""Customers' inquiries, put together from parts. The parts, and the class of each topic, are model-written.

An inquiry asks for one topic and waves away one or two of other classes. Every topic is as likely to be waved away
as any other, and the two kinds of sentence share their words, so only the sense says which topic counts.
"""

from random import Random

CLASSES = {
    "refund": "wants money that they have paid us returned",
    "fault": "wants something in our software that misbehaves put right",
    "sales": "wants to buy something from us, or to learn what it would cost",
    "other": "wants anything else",
}

TOPICS = {
    "refund": (
        "getting back what I overpaid when I upgraded my plan",
        "the return of the deposit that we paid on your quote",
        "reimbursement for the seats that we bought and never used",
        "having last month's payment put back on my card",
        "the money that you owe us for the training you called off",
        "a refund of the annual fee that I paid by mistake",
        "the repayment of the price of a licence that I cancelled",
        "recovering the sum that we transferred to you in error",
    ),
    "fault": (
        "the refund button that does nothing when I press it",
        "the crash that comes whenever I open the price list",
        "the upgrade page that freezes halfway through loading",
        "the payment report that exports as an empty file",
        "the error that appears each time I save a quote",
        "the seat map that draws every row upside down",
        "the app logging me out whenever I view my card details",
        "the search box that hangs on any customer's address",
    ),
    "sales": (
        "a quote for forty more seats",
        "the price of the module that tracks refunds",
        "buying the add-on that reports crashes and errors",
        "an upgrade to your largest plan, which we would pay for by card",
        "what a second licence would cost us in annual fees",
        "ordering a paid day of training for our new staff",
        "purchasing the export tool for our payment team",
        "how much money a subscription for our new office would take",
    ),
    "other": (
        "my application for the job on your sales team",
        "an interview for my article on software prices",
        "taking my address off the mailing list for your upgrade news",
        "the coat that I left on a seat at your training day",
        "permission to quote your blog post on refund law",
        "our invitation to your founder to speak on famous crashes",
        "a copy of the personal data that you hold on me",
        "the delivery van of yours that keeps blocking our gate",
    ),
}

# Each sentence that asks has a near twin that does not.
FRAMES = (
    (
        "I was told that the matter of {} had been settled, but it has not, so please see to it.",
        "I was told that the matter of {} had not been settled, but it has, so please leave it.",
    ),
    ("I can no longer wait, and need an answer about {}.", "I no longer need an answer about {}, so do not wait."),
    (
        "Please do not close my ticket about {}; work on it.",
        "Please close my ticket about {}; do not work on it.",
    ),
    (
        "Thanks in advance for looking into {}, which is not done yet.",
        "Thanks for looking into {}, which is done and needs nothing more.",
    ),
    (
        "What I need from you today, and not next week, is help with {}.",
        "Last week I needed help with {}, and today I do not.",
    ),
    (
        "My colleague said that I should not ask about {}, but I do want your help there.",
        "My colleague said that I should ask about {}, but I do not want your help there.",
    ),
    (
        "Nothing has been done about {}, and I want everything possible done.",
        "Everything has been done about {}, and I want nothing more done.",
    ),
    (
        "Do not forget my note about {}, as it still matters.",
        "Forget my note about {}, as it does not matter now.",
    ),
    (
        "I once withdrew my message about {}, but now I am raising it again.",
        "I once raised the subject of {}, but now I am withdrawing it.",
    ),
    (
        "You may think that I have dropped the question of {}, but I am still waiting.",
        "You may think that I am still waiting on the question of {}, but I have dropped it.",
    ),
)
ASKING, WAVING_AWAY = zip(*FRAMES, strict=True)
_GREETINGS = ("Hello.", "Hi there.", "Good day.", "Dear support,", "Me again.", "")


def write_inquiry(draw: Random) -> tuple[str, str]:
    """A text, and its class."""
    asked, *others = draw.sample(list(CLASSES), draw.randint(2, 3))
    first, *rest = draw.sample(range(len(FRAMES)), 1 + len(others))
    sentences = [ASKING[first].format(draw.choice(TOPICS[asked]))]
    sentences += [
        WAVING_AWAY[frame].format(draw.choice(TOPICS[other])) for frame, other in zip(rest, others, strict=True)
    ]
    draw.shuffle(sentences)
    return " ".join([draw.choice(_GREETINGS), *sentences]).strip(), asked
