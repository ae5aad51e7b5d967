"""The travel tools, in the order they are offered."""

from pytest_statebench.domains.travel.tools import booking, cancelling, lookups, policy, searches, updating

TOOLS = (
    searches.search_flights,
    lookups.get_user_details,
    lookups.get_user_reservations,
    lookups.get_booking,
    lookups.get_flight_status,
    policy.get_policies,
    booking.create_booking,
    updating.update_booking,
    cancelling.cancel_booking,
    searches.search_hotels,
    booking.book_hotel,
    lookups.get_hotel_reservation,
    cancelling.cancel_hotel_reservation,
    searches.search_car_rentals,
    booking.book_car_rental,
    lookups.get_car_rental,
    cancelling.cancel_car_rental,
)
