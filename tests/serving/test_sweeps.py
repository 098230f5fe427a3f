from campaign.schema import Answer
from sync import cycle
from terraloop.serving import workers
from terraloop.serving.job_queue import JobQueue
from terraloop.serving.pulse import Worker

TEAM = ["ann", "bo", "cy"]


def test_a_sweep_reaches_every_queue_and_lets_a_webhook_in_between(bench, monkeypatch):
    campaign = bench(tiles=40, people=TEAM)
    for person in TEAM:
        task = campaign.queue(person)[0]
        campaign.draw(task, person, campaign.truth(task))

    def work_until_idle(queue, jobs):
        queue._jobs = jobs
        queue.wake("sync")
        queue.wake("sync", 3)
        while task := queue._huey.dequeue():
            task.execute()

    monkeypatch.setattr(cycle, "PART", 1)
    monkeypatch.setattr(JobQueue, "work", work_until_idle)
    monkeypatch.setattr(workers, "connect", lambda *_: campaign.channel)
    monkeypatch.setattr(workers.threading.Thread, "start", lambda _: None)
    workers.work_on_sync(campaign.loop, Worker(campaign.loop.campaign, "sync"))
    answers = sorted(campaign.all(Answer), key=lambda answer: answer.id)
    in_order = [campaign.person(name).id for name in ("ann", "cy", "bo")]
    assert [answer.annotator_id for answer in answers] == in_order
