from airlane.sdk.definitions.resolvable import literal as literal
