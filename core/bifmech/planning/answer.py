"""The questions that a plan answers, and the sentences that go under each."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple


class Topic(StrEnum):
    """In the order of the first screen."""

    DO = "What to do"
    WHY = "Why"
    HAPPENS = "What happens"
    WORTH = "Is it worth it?"
    LOSES = "Who loses"
    TAKES = "What it takes"
    SURE = "How sure"
    LASTS = "To make it last"
    REMEDY = "What would work"
    ALSO = "Also"

    def says(self, *sentences: str) -> Iterator["Line"]:
        return (Line(self, sentence) for sentence in sentences if sentence)


class Line(NamedTuple):
    topic: Topic
    text: str


def by_topic(lines: Iterable[Line]) -> dict[str, str]:
    """A paragraph for each topic that has any."""
    sentences: dict[Topic, list[str]] = {topic: [] for topic in Topic}
    for topic, text in lines:
        sentences[topic].append(text)
    return {topic.value: " ".join(texts) for topic, texts in sentences.items() if texts}
