FROM python:3.12-slim

RUN useradd --create-home memoryhub && install -d -o memoryhub /data
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source

USER memoryhub
WORKDIR /data
ENV MEMORYHUB_HOME=/data/home HF_HOME=/data/models PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["memoryhub"]
CMD ["serve", "--host", "0.0.0.0"]
