"""From checked scans to a network's input. A bundle's manifest says which extractor, and its settings."""

from stroke_eit.edge.features.belt import BeltFeatures
from stroke_eit.edge.features.head import HeadFeatures
from stroke_eit.edge.features.planar import PlanarFeatures
from stroke_eit.edge.features.published import PublishedFeatures
from stroke_eit.edge.features.raw import RawFeatures

FeatureSettings = PlanarFeatures | HeadFeatures | BeltFeatures | PublishedFeatures | RawFeatures
