"""Notion: a page that tells the case."""

from keel.apps.notion.action import CreateNotionPage

__all__ = ["CreateNotionPage"]
