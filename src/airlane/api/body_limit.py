"""Starlette refuses a body that is too large, but in words that name no limit, and that no handler can change."""

from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY, RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def limited(app: ASGIApp, usual: int) -> ASGIApp:
    """A route may have a `max_body_size` of its own."""
    limiter = RequestBodyLimitMiddleware(app, usual)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        refusal: Message | None = None

        async def explain(message: Message) -> None:
            nonlocal refusal
            if message.get("status") == 413:
                refusal = message
            elif refusal is None:
                await send(message)
            elif b"Content Too Large" in message.get("body", b""):
                limit = scope.get(MAX_BODY_SIZE_SCOPE_KEY, usual)
                source = "[api] max_request_bytes" if limit == usual else "the limit at this address"
                detail = f"The request's body is larger than {limit:,} bytes, which is {source}"
                await JSONResponse({"detail": detail}, 413)(scope, receive, send)
            else:  # a plugin's own
                await send(refusal)
                refusal = None
                await send(message)

        await limiter(scope, receive, explain)

    return serve
