apiVersion: books.example.com/v1alpha1
kind: BookService
metadata:
  name: main
  finalizers: [books.example.com/clean-up]
spec:
  size: 3
  admin: true
  qualification: gold
