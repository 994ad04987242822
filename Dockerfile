FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/cryobake \
    && /opt/cryobake/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/cryobake /opt/cryobake
RUN useradd --uid 1000 --create-home cryobake && install -d -o cryobake /data
USER cryobake
ENV PATH=/opt/cryobake/bin:$PATH CRYOBAKE_DATA_DIR=/data NUMBA_CACHE_DIR=/data/numba
VOLUME /data
EXPOSE 8000
CMD ["cryobake", "serve", "--host", "0.0.0.0", "--port", "8000"]
