"""Looking into stores and databases for an author, through definitions that may be drafts."""

from factory.connectors.databases.listing import Procedure, ProcedureParameter
from factory.connectors.exploring.explorer import Explorer, Listing

__all__ = ["Explorer", "Listing", "Procedure", "ProcedureParameter"]
