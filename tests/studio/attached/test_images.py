"""Where a task's images may come from, and where the token may go."""

import base64
import shutil

import numpy as np
import pytest

from imagery.errors import ImageryError
from sync.attached import images as images_module
from sync.attached.images import Images
from sync.channels.studio import Studio
from tests.support.rasters import pair, picture
from tests.support.team import file_server

CONFIG = """<View><Image name="image" value="$image"/>
  <BrushLabels name="tag" toName="image"><Label value="Roof"/></BrushLabels></View>"""


@pytest.fixture
def image(tmp_path, rng):
    return picture(tmp_path / "a roof.png", pixels := pair(rng)[1]), pixels


@pytest.fixture
def project(team):
    return team.project(CONFIG)


@pytest.fixture
def fetch(team, project, files, tmp_path):
    studio = Studio(team.url, team.token, alias="https://studio.example")
    images = Images(studio, project.id, tmp_path / "kept", [files.host])
    return lambda link: images.open([link]).dates[0]


def test_uploads_local_files_plain_urls_and_inline_images_load(team, project, files, image, fetch):
    path, pixels = image
    task = project.upload(path)
    upload = project.tasks()[task]["data"]["image"]
    (team.files / "local").mkdir(exist_ok=True)
    shutil.copy(path, team.files / "local")
    storage = {"project": project.id, "path": str(team.files / "local")}
    team.api("POST", "storages/localfiles/", json=storage)
    upload = upload.removeprefix(team.url)
    for link in (
        upload,
        team.url + upload,
        f"https://studio.example{upload}",
        "/data/local-files/?d=local/a%20roof.png",
        f"{files.url}/a roof.png",
        f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}",
    ):
        np.testing.assert_array_equal(fetch(link), pixels)
    ((_, headers),) = files.seen
    assert {"authorization", "cookie"}.isdisjoint(map(str.lower, headers))


def test_a_bucket_link_is_signed_by_label_studio_and_fetched_without_the_token(
    team, project, files, image, fetch, tmp_path
):
    """The file server stands in for the bucket, and checks no signature."""
    (tmp_path / "bucket").mkdir()
    shutil.copy(image[0], tmp_path / "bucket" / "a.png")
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "test"}
    storage = {"project": project.id, "bucket": "bucket", "s3_endpoint": files.url, "presign": True}
    team.api("POST", "storages/s3/", json=storage | keys)
    np.testing.assert_array_equal(fetch("s3://bucket/a.png"), image[1])
    path, headers = files.seen[-1]
    assert ("Signature" in path, "Authorization" in headers) == (True, False)


def test_a_task_cannot_reach_files_other_hosts_or_the_api(team, files, image, fetch, tmp_path):
    with file_server(tmp_path) as other:
        files.redirects |= {"/out": f"{other.url}/a roof.png", "/in": f"{team.url}/api/users/"}
        vrt = (
            f"<VRTDataset><SourceFilename>/vsicurl/{other.url}/a.png</SourceFilename></VRTDataset>"
        )
        (tmp_path / "vrt.png").write_text(vrt)
        for link, cause in {
            str(image[0]): "no file that Label Studio serves",
            image[0].as_uri(): "never fetched",
            f"/vsicurl/{other.url}/a roof.png": "no file that",
            "/api/current-user/token": "no file that",
            "/data/upload/../../api/users/": "no file that",
            "/data/upload/%2e%2e/%2e%2e/api/users/": "no file that",
            "data/../api/users/": "no file that",
            f"{other.url}/a roof.png": f"--allow-host {other.host}",
            f"//{other.host}/a roof.png": "not fetched from",
            f"http://{files.host}@{other.host}/a roof.png": "not fetched from",
            f"{team.url}@{other.host}/data/upload/1/a.png": "not fetched from",
            f"{files.url}/out": "not fetched from",
            f"{files.url}/in": "no file that",
            f"{files.url}/vrt.png": "not a picture",
            "http://a:b": "not a URL",
            "": "no image address",
        }.items():
            with pytest.raises(ImageryError, match=cause):
                fetch(link)
        assert other.seen == []
    assert list((tmp_path / "kept").iterdir()) == []


def test_a_download_is_cut_off_at_the_limit(files, image, fetch, monkeypatch):
    monkeypatch.setattr(images_module, "MOST_BYTES", 100)
    with pytest.raises(ImageryError, match="Cut it into tiles"):
        fetch(f"{files.url}/a roof.png")


def test_a_host_is_called_once_the_admin_allows_it(home, project, image, tmp_path):
    with file_server(tmp_path) as other:
        project.add([{"image": f"{other.url}/a roof.png"}])
        assert (home.json("attach", project.id)["work"], other.seen) == (0, [])
        assert home.json("attach", project.id, "--allow-host", other.url)["work"] == 1


def test_a_personal_access_token_is_renewed_for_images_too(team, project, image, tmp_path):
    task = project.upload(image[0])
    upload = project.tasks()[task]["data"]["image"]
    studio = Studio(team.url, team.person("keyed").http.post("/api/token/").json()["token"])
    with studio.api() as api:
        tokens = api._client_wrapper._tokens_client
    for folder in ("first", "second"):
        Images(studio, project.id, tmp_path / folder, []).open([upload])
        assert tokens._access_token != "expired"
        tokens._access_token = "expired"
