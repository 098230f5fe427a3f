import numpy as np
import pytest

from quality_plugins.accuracy import confusion
from quality_plugins.errors import QualityError
from quality_plugins.scoring import Tier, score_on_gold, similarity, tier

# K in thousandths on seven gold images, then its mean, for annotators 1 to 20: Table 2 of the
# change detection paper that defines K.
TABLE_2 = """
    365 403 414 426 368 396 359 390    444 461 428 436 368 387 367 413
    486 448 436 454 441 413 387 438    483 369 397 411 377 423 409 410
    582 451 468 465 475 417 448 472    511 483 444 487 441 431 402 457
    456 391 437 381 362 371 369 378    410 363 328 369 302 327 280 340
    387 346 373 383 344 360 304 357    549 487 474 556 481 443 426 488
    465 466 455 397 416 397 396 427    512 458 448 479 427 410 408 449
    538 508 469 512 472 426 434 480    508 477 459 503 432 431 407 459
    407 349 360 354 339 416 359 369    422 361 330 362 358 350 317 357
    493 492 540 507 527 505 480 506    371 338 344 375 310 307 279 332
    441 418 451 408 353 393 369 405    395 390 375 391 383 361 335 376
"""


def with_k(k):
    differing = round((100 / k - 1) ** 2)
    return [[1024 * 1024 - differing, differing], [0, 0]]


def test_exactly_annotators_8_and_18_of_the_published_table_fail():
    table = np.array(TABLE_2.split(), dtype=float).reshape(20, 8) / 1000
    scores = [score_on_gold([with_k(k) for k in row[:7]]) for row in table]
    table[6, 7] = 0.395  # printed as 0.378, which is not the mean of its row
    assert [score.k for score in scores] == pytest.approx(table[:, 7].tolist(), abs=0.001)
    assert [i for i, score in enumerate(scores, 1) if score.tier == Tier.UNQUALIFIED] == [8, 18]


def test_a_tier_starts_just_above_its_floor():
    floors = 0.5, 0.475, 0.425, 0.4, 0.35
    assert [tier(floor + 1e-6) for floor in floors] == list(Tier)[:-1]
    assert [tier(floor) for floor in floors] == list(Tier)[1:]


@pytest.mark.parametrize("side", [64, 256, 1024])
def test_k_does_not_depend_on_the_size_of_the_tile(side):
    truth = np.zeros((side, side), dtype=bool)
    truth[: side // 4] = True
    assert similarity(np.zeros_like(truth), truth) == pytest.approx(100 / 513)
    assert similarity(truth, truth) == 100


def test_overlap_exposes_the_blank_answer_that_k_flatters():
    truth = np.pad(np.ones((14, 14), dtype=bool), 43)
    score = score_on_gold([confusion(np.zeros_like(truth), truth)] * 10)
    assert score.tier == Tier.PROFESSIONAL
    assert score.iou == score.f1 == score.kappa == 0
    assert score.iou_high < 0.3


def test_gold_without_change_says_nothing_about_overlap():
    score = score_on_gold([[[100, 0], [0, 0]]] * 5)
    assert (score.iou_low, score.iou, score.iou_high) == (0, 1, 1)


def test_intervals_cover_the_true_iou_and_narrow_with_more_gold():
    rng, widths = np.random.default_rng(0), []
    for tiles in 3, 10, 40:
        unions = rng.lognormal(7, 1, size=(200, tiles)).astype(int) + 1
        hits = (unions * rng.beta(3, 1, size=unions.shape)).astype(int)
        scores = [
            score_on_gold([[[10**5, 0], [u - h, h]] for h, u in zip(*person, strict=True)])
            for person in zip(hits, unions, strict=True)
        ]
        assert np.mean([s.iou_low <= 0.75 <= s.iou_high for s in scores]) >= 0.93
        assert all(s.f1_low <= s.f1 <= s.f1_high for s in scores)
        widths.append(np.mean([s.iou_high - s.iou_low for s in scores]))
    assert widths == sorted(widths, reverse=True)
    assert widths[-1] < 0.25


@pytest.mark.parametrize(
    ("confusions", "message"),
    [
        ([], "no gold"),
        ([np.zeros((2, 2))], "no gold"),
        ([np.eye(2), np.eye(3)], "one legend"),
        (np.eye(2), "not a confusion matrix"),
    ],
)
def test_what_cannot_be_scored_is_refused(confusions, message):
    with pytest.raises(QualityError, match=message):
        score_on_gold(confusions)
