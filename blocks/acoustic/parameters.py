"""Parameters that several steps of the hammering test share."""

from typing import Annotated

from rigflow.runtime import Param

Questions = Annotated[int, Param("The most questions to ask, of both kinds together", min=0)]
Clusters = Annotated[int, Param("Clusters to split the hits into", min=1, max=20)]
UsePosition = Annotated[bool, Param("Use where each hit is, as well as how it sounds")]
Seed = Annotated[int, Param("Seed of every random choice", min=0)]
