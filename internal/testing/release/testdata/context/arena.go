package page

var c *client.Client
var look scene.Scene
var painter scene.Painter
