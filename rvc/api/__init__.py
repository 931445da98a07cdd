"""The HTTP API and the live WebSocket, with the guard and the server that the app shares."""
