"""Bundles and their files: import errors, warnings, and parsing one again."""

from typing import Annotated

from msgspec import Struct

from airlane.api.caller import OnBundles, OnDags
from airlane.api.inputs import Serial
from airlane.api.queries import Paging, listed, page_of
from airlane.api.routing import resource
from airlane.model.errors import NotFound
from airlane.model.scope import GLOBAL
from airlane.store import events, parse_requests, parsing
from airlane.store.listing import bundles, import_errors
from airlane.store.listing.base import Query
from airlane.store.listing.values import file_of

router = resource("Dag Bundle")


class Bundles(Struct):
    dag_bundles: list[bundles.Bundle]
    total_entries: int


class BundleFiles(Struct):
    dag_bundle_files: list[bundles.BundleFile]
    total_entries: int


class ImportFailures(Struct):
    import_errors: list[import_errors.ImportFailure]
    total_entries: int


class DagWarnings(Struct):
    dag_warnings: list[import_errors.DagWarning]
    total_entries: int


@router.get("/dagBundles")
def get_dag_bundles(caller: OnBundles, query: Annotated[Query, listed(bundles.LISTING)]) -> Bundles:
    return Bundles(*caller.page(bundles.LISTING, query))


@router.get("/dagBundles/{bundle_name}")
def get_dag_bundle(caller: OnBundles, bundle_name: str) -> bundles.Bundle:
    return caller.one(bundles.LISTING, name=bundle_name)


@router.get("/dagBundles/{bundle_name}/files")
def get_dag_bundle_files(caller: OnBundles, bundle_name: str, query: Paging) -> BundleFiles:
    with caller.reading() as tx:
        bundles.LISTING.one(tx, name=bundle_name)
        return BundleFiles(*page_of(bundles.files(tx, bundle_name), query))


@router.get("/importErrors")
def get_import_errors(caller: OnDags, query: Annotated[Query, listed(import_errors.LISTING)]) -> ImportFailures:
    return ImportFailures(*caller.page(import_errors.LISTING, query))


@router.get("/importErrors/{import_error_id}")
def get_import_error(caller: OnDags, import_error_id: Serial) -> import_errors.ImportFailure:
    return caller.one(import_errors.LISTING, id=import_error_id)


@router.get("/dagWarnings")
def list_dag_warnings(caller: OnDags, query: Annotated[Query, listed(import_errors.WARNINGS)]) -> DagWarnings:
    return DagWarnings(*caller.page(import_errors.WARNINGS, query))


@router.put("/parseDagFile/{file_token}", status_code=201)
def reparse_dag_file(caller: OnDags, file_token: str) -> None:
    name, path = file_of(file_token)
    with caller.writing() as tx:
        bundle = bundles.LISTING.one(tx, name=name)
        if path not in parsing.known_paths(tx, name):
            raise NotFound("That token names no file")
        parse_requests.add(tx, name, path)
        events.audit(tx, "reparse_dag_file", bundle.team_name or GLOBAL, bundle=name, file=path)
