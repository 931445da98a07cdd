# One image for the CPU and for CUDA: torch's wheels bring their own CUDA libraries.
FROM python:3.12-slim

# praat-parselmouth, senko and hdbscan have no wheels for Linux on Arm, and are compiled there.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ffmpeg \
    && if [ "$(uname -m)" != x86_64 ]; then apt-get install --yes --no-install-recommends g++ make; fi \
    && rm -rf /var/lib/apt/lists/*

# cpu, cu130, or cu126 for cards before Turing and for drivers before 580
ARG TORCH_BACKEND=cpu
ENV RVC_VENV=/opt/venv \
    RVC_HOME=/workspace \
    PATH=/opt/venv/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

COPY . /opt/rvc-studio
RUN UV_TORCH_BACKEND=$TORCH_BACKEND RVC_EXTRAS=pitch,cluster UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 \
        UV_COMPILE_BYTECODE=1 python /opt/rvc-studio/scripts/install.py \
    && python -m compileall -q /opt/rvc-studio \
    && useradd --create-home --uid 1000 rvc \
    && install --directory --owner rvc --group rvc /workspace

USER rvc
WORKDIR /workspace
VOLUME /workspace
EXPOSE 7865
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7865/api/v1/health')"]
ENTRYPOINT ["rvc"]
CMD ["webui", "--host", "0.0.0.0", "--port", "7865", "--noautoopen"]
