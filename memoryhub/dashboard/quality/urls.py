"""The addresses of the quality desk. Each follows /p/PROJECT/."""

from django.urls import path

from memoryhub.dashboard.quality import (
    figures,
    forgot,
    review,
    reviewers,
    scorecard,
    sending,
)

urlpatterns = [
    path("quality", figures.quality, name="quality"),
    path("quality/report", figures.spreadsheet, name="quality-report"),
    path("quality/cost", figures.cost, name="quality-cost"),
    path("quality/versions/<pk:pk>", figures.difference, name="version-difference"),
    path("complaints/<slug:ref>", forgot.forgot, name="forgot"),
    path("complaints/<slug:ref>/mend", forgot.mend, name="forgot-mend"),
    path("complaints/<slug:ref>/scenario", forgot.hand_over, name="forgot-scenario"),
    path("review", review.review, name="review"),
    path("review/send", sending.send, name="send-to-review"),
    path("review/reviewers", reviewers.reviewers, name="reviewers"),
    path("review/reviewers/reassign", reviewers.reassign, name="reassign"),
    path("review/conversations/<pk:pk>", scorecard.grade, name="grade"),
    path("review/conversations/<pk:pk>/undo", scorecard.undo, name="undo-grade"),
    path("review/<slug:queue>/<pk:pk>", review.decide, name="decide"),
    path("review/<slug:queue>/<pk:pk>/keep", review.keep, name="keep-claim"),
]
