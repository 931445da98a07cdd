# docker compose up cpu, or docker compose up cuda
x-studio: &studio
  init: true
  # A training saves before the container ends, which can take minutes.
  stop_grace_period: 10m
  ports:
    - "127.0.0.1:7865:7865"
  environment:
    # Left empty, a new one is printed at each start.
    RVC_PASSWORD: ${RVC_PASSWORD:-}
  volumes:
    - workspace:/workspace

services:
  cpu:
    <<: *studio
    profiles: [cpu]
    build: .

  cuda:
    <<: *studio
    profiles: [cuda]
    build:
      context: .
      args:
        TORCH_BACKEND: ${TORCH_BACKEND:-cu130}
    # Several cards talk through shared memory while they train.
    shm_size: 2gb
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  workspace:
