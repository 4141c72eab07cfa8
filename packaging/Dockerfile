# From the project's root: docker build -f packaging/Dockerfile --target cpu -t memeapp .
FROM python:3.12-slim AS base
COPY pyproject.toml README.md LICENSE NOTICE.md /src/
COPY memeapp /src/memeapp
COPY bundles /src/bundles
RUN pip install --no-cache-dir /src && useradd --create-home --uid 1000 memeapp
USER memeapp
WORKDIR /home/memeapp
RUN memeapp bundles pull
EXPOSE 7860
ENTRYPOINT ["memeapp"]
CMD ["app", "--host", "0.0.0.0", "--port", "7860", "--no-browser"]

FROM base AS cuda
USER root
RUN pip uninstall -y onnxruntime && pip install --no-cache-dir "onnxruntime-gpu[cuda,cudnn]"
USER memeapp
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
