"""Tells other systems what happened, by signed requests that hold only our own ids."""
