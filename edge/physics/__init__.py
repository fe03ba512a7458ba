"""The physical check: whether a body of the model's kind explains a scan. It never sees the network."""

from stroke_eit.edge.physics.population import PopulationBody
from stroke_eit.edge.physics.tank import TankBody

Body = PopulationBody | TankBody
