"""Photos: masks on the views from a site on the ground."""

from campaign.folder import Campaign
from imagery.photo_masks import open_photo_mask
from imagery.photos import SIDE
from label_configs.legend import Legend
from label_configs.paint import Paint
from ml_backend.segmentation import Segmentation
from sync.kinds.kind import Kind
from sync.photos import sites
from sync.photos.finding import COPIES, find_labels, find_photos

DEFAULTS = {
    "brief": "Paint each kind of cover. Leave people, vehicles and other objects unpainted.",
    "legend": "ground-12",
    "training": {"network": "fusion", "minutes": 8},
}


def kind(campaign: Campaign) -> Kind:
    settings = campaign.settings
    legend = Legend.parse(settings.legend or "ground-12")
    return Kind(
        (Paint(settings.brief, legend, views=("photo",)),),
        legend,
        lambda sources, _: find_photos(sources, campaign.folder / COPIES, settings.imagery.hosts),
        Segmentation(),
        find_masks=find_labels,
        open_mask=open_photo_mask,
        tile_size=2 * SIDE,
        table=sites.features,
        inputs=("photos", "gold", "labels"),
    )
