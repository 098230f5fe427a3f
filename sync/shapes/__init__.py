"""The two shapes of answer, mask and choice. The loop is written once, over `AnswerShape`."""

from campaign.settings import Quality
from label_configs.question import Outline, Question
from sync.shapes.choices import Choices
from sync.shapes.masks import Masks
from sync.shapes.protocol import AnswerShape


def shape_of(question: Question, quality: Quality) -> AnswerShape:
    return (Masks if isinstance(question, Outline) else Choices)(len(question.legend), quality)
