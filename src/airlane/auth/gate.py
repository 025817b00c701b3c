"""The one way in: credentials buy a token, and a token gives a user and the scope that they work in."""

from datetime import UTC, datetime

from airlane.auth.manager import AuthManager, Credentials, TeamDetails, Unauthenticated, User
from airlane.auth.roles import Method, Resource
from airlane.auth.throttle import Throttle
from airlane.auth.tokens import Signer
from airlane.config import Settings, classes
from airlane.config.options import SIMPLE_AUTH
from airlane.model.errors import Forbidden, Invalid
from airlane.model.scope import GLOBAL, SYSTEM, Scope
from airlane.store import events, teams, users
from airlane.store.database import Store

BUILT_IN = {
    SIMPLE_AUTH: "airlane.auth.simple.SimpleAuthManager",
    "airflow.providers.keycloak.auth_manager.keycloak_auth_manager.KeycloakAuthManager": (
        "airlane.auth.keycloak.KeycloakAuthManager"
    ),
}
LONGEST_COOKIE = 4000  # browsers drop one of 4,096 bytes without a word
UNSUPPORTED_OPTIONS = ("jwt_private_key_path", "trusted_jwks_url")


class Gate:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        for key in UNSUPPORTED_OPTIONS:
            if settings.get("api_auth", key):
                raise Invalid(f"{settings.describe('api_auth', key)} is not supported: use [api_auth] jwt_secret")
        self.store = store
        self.manager = _load_manager(settings)
        self._signer = Signer(settings, "user")
        self._throttle = Throttle(settings.get_int("api_auth", "max_failed_logins"))
        if settings.multi_team:
            self._check_teams()

    def log_in(self, credentials: Credentials, address: str) -> User:
        with self._throttle.attempt(address, credentials.name):
            return self.manager.authenticate(credentials)

    def issue(self, user: User, seconds: int) -> str:
        claims = {"sub": user.name, "roles": user.roles, "teams": user.teams}
        token = self._signer.sign(claims, seconds)
        if len(token) > LONGEST_COOKIE:  # a directory's groups are mostly not teams
            return self._signer.sign(claims | {"teams": sorted(set(user.teams) & set(self._teams()))}, seconds)
        return token

    def revoke(self, token: str) -> None:
        claims = self._signer.verify(token)
        last_use = claims["exp"] + self.store.settings.get_int("api_auth", "jwt_leeway")
        with self.store.writing(Scope(claims["sub"])) as tx:
            users.revoke(tx, claims["jti"], datetime.fromtimestamp(last_use, UTC))
            events.audit(tx, "logout", GLOBAL)

    def authorize(self, user: User, method: Method, resource: Resource) -> Scope:
        if not self.manager.is_authorized(method=method, resource=resource, user=user):
            raise Forbidden(f"{user.name} has no role that may {'read' if method == 'GET' else 'change'} {resource}")
        if self.manager.role_for_all_teams in user.roles or not self.store.settings.multi_team:
            return Scope(user.name)
        allowed = self.manager.is_authorized_team
        theirs = [name for name in self._teams() if allowed(method=method, user=user, details=TeamDetails(name))]
        return Scope.of_member(user.name, theirs)

    def identify(self, token: str | None) -> User:
        if not token:
            if user := self.manager.anonymous():
                return user
            raise Unauthenticated("Not authenticated")
        claims = self._signer.verify(token)
        with self.store.reading(SYSTEM) as tx:
            if users.is_revoked(tx, claims["jti"]):
                raise Unauthenticated("The token was given up by logging out")
        return self.manager.refresh_user(user=User(claims["sub"], tuple(claims["roles"]), tuple(claims["teams"])))

    def _teams(self) -> list[str]:
        with self.store.reading(SYSTEM) as tx:
            return teams.names(tx)

    def _check_teams(self) -> None:
        if missing := self.manager._get_teams().difference(self._teams()):
            raise Invalid(
                f"The auth manager knows teams that the database lacks: {', '.join(sorted(missing))}. "
                "Add them with `airlane teams create`"
            )
        # A manager that lacks this method raises NotImplementedError now, rather than at a member's first request.
        self.manager.is_authorized_team(method="GET", user=User("nobody"), details=TeamDetails("none"))


def _load_manager(settings: Settings) -> AuthManager:
    classpath = settings.get("core", "auth_manager")
    kind = classes.load(settings, BUILT_IN.get(classpath, classpath))
    if not (isinstance(kind, type) and issubclass(kind, AuthManager)):
        raise Invalid(f"[core] auth_manager: {classpath} is not a subclass of airlane.auth.manager.AuthManager")
    # Rules that would never be consulted must not look as if they were in force.
    if unused := [name for name in dir(kind) if "_authorized" in name and not hasattr(AuthManager, name)]:
        raise Invalid(
            f"[core] auth_manager: {classpath} has {', '.join(unused)}, which Airlane does not support. "
            "It authorizes by role and team: override is_authorized and is_authorized_team"
        )
    return kind(settings)
