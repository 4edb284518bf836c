"""Plan the jobs that every kind of experiment needs: data, models, dumps and fits."""
