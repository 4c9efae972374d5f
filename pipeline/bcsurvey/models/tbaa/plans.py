from bcsurvey.models.tbaa.formats import is_rewritten

__all__ = ["is_rewritten"]
